import { isAbsolute } from 'node:path';
import type * as z from 'zod';
import type { Repo } from '../api.ts';
import type { repoSchema } from '../inputs.ts';
import { quote, Refusal } from '../refusal.ts';
import { nameAfter } from './name-after.ts';

/** An environment's repos, each with a name and a source of its own. */
export function nameRepos(given: z.output<typeof repoSchema>[]): Repo[] {
  const repos = given.map(({ name, source, branch, install, build, test, run }) => {
    requirePlace(source);
    return { name: name ?? nameAfter(source), source, branch, install, build, test, run };
  });
  // They would share a mirror, in which a delivery has one branch.
  const source = findRepeated(repos.map((repo) => repo.source));
  if (source) {
    const hint = 'Name it once: its commands can serve several folders.';
    throw new Refusal('invalid', `Two repos come from ${quote(source)}.`, hint);
  }
  const twin = findRepeated(repos.map(({ name }) => name.toLowerCase()));
  if (!twin) return repos;
  throw new Refusal('invalid', `Two repos are named ${twin}.`, 'Give one a name of its own.');
}

/** A relative path would mean another repo to each process. */
export function requirePlace(source: string): void {
  if (isAbsolute(source) || /^[^/]+:/.test(source)) return;
  const hint = 'Give a git URL or an absolute path.';
  throw new Refusal('invalid', `${quote(source)} does not say where a repo is.`, hint);
}

function findRepeated(texts: string[]): string | undefined {
  return texts.find((text, place) => texts.indexOf(text) !== place);
}
