/** Finds the brief that a user means by a path, slug, UUID, URL or title. */

import type { Brief } from './brief.ts';

export type BriefChoice =
  | { kind: 'one'; brief: Brief }
  /** Several match, or some match only in part: a person must say which. */
  | { kind: 'unsure'; candidates: Brief[] }
  | { kind: 'none' };

const IN_URL = /\/briefs\/([^/?#\s]+)/;
const SUBTITLE = /:|：|\s[-–—|]\s|—/;

/** A slug, UUID or URL wins; then an exact title; then a short title. */
export function chooseBrief(briefs: readonly Brief[], typed: string): BriefChoice {
  const key = (IN_URL.exec(`/${typed.trim()}`)?.[1] ?? typed.trim()).toLowerCase();
  const name = normalizeTitle(typed);
  const tiers: ((brief: Brief) => boolean)[] = [
    ({ folder, path }) => [folder, `${folder}/`, path].includes(typed.trim()),
    ({ slug, entityId, documentId }) => [slug.toLowerCase(), entityId, documentId].includes(key),
    ({ title }) => title.toLowerCase() === key,
    ({ title }) => normalizeTitle(title) === name,
    ({ title }) => normalizeTitle(title.split(SUBTITLE)[0] ?? '') === name,
    ({ slug }) => normalizeTitle(slug) === name,
  ];
  for (const matches of tiers) {
    const [brief, ...others] = briefs.filter(matches);
    if (!brief) continue;
    if (others.length === 0) return { kind: 'one', brief };
    return { kind: 'unsure', candidates: [brief, ...others] };
  }

  const words = name.split(/[\s-]+/).filter(Boolean);
  const candidates = briefs.filter(({ title, slug }) =>
    words.every((word) => `${normalizeTitle(title)} ${slug.toLowerCase()}`.includes(word)),
  );
  return words.length > 0 && candidates.length > 0
    ? { kind: 'unsure', candidates }
    : { kind: 'none' };
}

function normalizeTitle(text: string): string {
  const plain = text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');
  return withoutPunctuation(withoutPunctuation(plain).replace(/^the | brief$/g, ''));
}

/** `#` stays: "Port to C#" is not "Port to C". */
function withoutPunctuation(text: string): string {
  const last = [...text].findLastIndex((character) => /[^\p{P} ]|#/u.test(character));
  return [...text]
    .slice(0, last + 1)
    .join('')
    .replace(/^[ "'“‘]+/, '');
}
