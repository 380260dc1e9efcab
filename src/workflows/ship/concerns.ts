/** What a changed file is about, which decides how a task is split and whether it is reviewed. */

import picomatch from 'picomatch';
import type { FileDiff } from '../../draft/diff/file-diff.ts';

/** In the order in which they are committed. Tests go with the code that they test. */
export const CONCERNS = ['dependencies', 'migrations', 'code', 'docs'] as const;
export type Concern = (typeof CONCERNS)[number];

const matcher = (...patterns: string[]): picomatch.Matcher =>
  picomatch(patterns, { dot: true, nocase: true });

const isManifest = matcher(
  '**/{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,bun.lockb,*.lock}',
  '**/{pyproject.toml,requirements*.txt,Pipfile,Cargo.toml,go.mod,go.sum,Gemfile,composer.json}',
);
const isMigration = matcher('**/{migrations,migrate,alembic}/**', '**/schema.{prisma,sql,rb}');
const isDocument = matcher('**/*.{md,mdx,rst,adoc}');

const SENSITIVE_WORD =
  /^(o?auth[nz]?\d?|authenticat.*|authori[sz].*|login|signin|passwords?|credentials?|jwt|sso|rbac|permissions?|sessions?|payments?|pay|billing|checkout|invoices?|refunds?|stripe|migrations?|migrate)$/;

export function concernOf(path: string): Concern {
  if (isManifest(path)) return 'dependencies';
  if (isMigration(path)) return 'migrations';
  return isDocument(path) ? 'docs' : 'code';
}

/** `titles` are those of the tasks that made the changes. */
export function needsReviewer(
  diffs: readonly FileDiff[],
  titles: readonly string[],
  leastLines: number,
): boolean {
  const lines = diffs.reduce((sum, { added, removed }) => sum + added + removed, 0);
  const paths = diffs.map(({ path }) => path);
  return (
    lines >= leastLines ||
    paths.some((path) => isMigration(path)) ||
    [...paths, ...titles].some(isSensitive)
  );
}

/** By whole words, so that `useAuth.ts` counts and `author.ts` does not. */
function isSensitive(text: string): boolean {
  const words = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  return words.split(/[^a-z\d]+/).some((word) => SENSITIVE_WORD.test(word));
}
