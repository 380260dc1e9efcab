/** Which changes may be committed. The others are reported. */

import { posix } from 'node:path';
import { PLAN_FOLDER } from '../../../briefs/plan-files.ts';
import type { Settings } from '../../../config/settings.ts';
import { MAX_FILE_BYTES } from '../../../draft/disk.ts';
import { foldCase, isWithin, parentsOf } from '../../../draft/paths.ts';
import type { Project } from '../../../draft/project.ts';
import { listSome } from '../../../platform/wording.ts';
import { BUILT_IN_IGNORES, findIgnored } from '../../../sandbox/ignored.ts';
import { findTracked } from '../../../sandbox/repository.ts';
import { isSecretPath } from '../../../platform/secrets/names.ts';
import { matchesPatterns } from '../../../platform/secrets/names.ts';
import type { State, Work } from '../layers.ts';
import { partOf, withWork } from '../layers.ts';

export interface Sifted {
  taken: Work;
  left: Work;
  /** Each a phrase: `.env (secret)`. */
  reasons: string[];
}

type Rule = [reason: string, isLeftOut: (path: string) => boolean];

export interface Sieve {
  /** The frozen one. */
  project: Project;
  settings: Settings;
  /** Asked for only once there is work to sift, so that no task waits for it to begin. */
  submodules(): Promise<ReadonlySet<string>>;
}

/** No state holds a secret file, or one too large for a draft. Such a file stays as the copy has it. */
export function isUnheld({ project, settings }: Omit<Sieve, 'submodules'>, path: string): boolean {
  const stats = project.stat(path) ?? project.original.stat(path);
  return isSecretPath(path, settings) || (stats?.size ?? 0) > MAX_FILE_BYTES;
}

/** For the user's own uncommitted work. */
export async function siftLooseWork(sieve: Sieve, work: Work): Promise<Sifted> {
  const { project } = sieve;
  // Such a file has not been deleted, though it looks so.
  const wasNotCopied = (path: string): boolean =>
    !project.stat(path) && project.original.stat(path) !== undefined;
  const isMissing = (path: string): boolean => isUnheld(sieve, path) || wasNotCopied(path);
  return sift(work, [...(await commonRules(sieve)), ['too large, or in view.exclude', isMissing]]);
}

/** For a worker's, done on `state`. */
export async function siftWork(
  sieve: Sieve,
  work: Work,
  { state, untracked }: { state: State; untracked: ReadonlySet<string> },
): Promise<Sifted> {
  const { project } = sieve;
  const ignored = await findIgnored(project, [...work.keys()]);
  const unlisted = await findUnlisted(project, work, state);
  const isNewlyIgnored = newIgnoreRules(project, withWork(project, state, work));
  const isAdded = (path: string): boolean => work.get(path)?.base.kind === 'absent';
  return sift(work, [
    ...(await commonRules(sieve)),
    ['part of the plan', (path) => isWithin(foldCase(path), PLAN_FOLDER)],
    [
      'an untracked file of yours',
      (path) => untracked.has(path) || (unlisted.has(path) && !ignored.has(path)),
    ],
    ['ignored by git', (path) => ignored.has(path) || (isAdded(path) && isNewlyIgnored(path))],
  ]);
}

/** Untracked files in folders such as `build/`, which are too many to list as loose work. */
async function findUnlisted(project: Project, work: Work, state: State): Promise<Set<string>> {
  const paths = [...work.keys()].filter(
    (path) => matchesPatterns(path, BUILT_IN_IGNORES) && !state.has(path) && project.stat(path),
  );
  const tracked = await findTracked(project, paths);
  return new Set(paths.filter((path) => !tracked.has(path)));
}

async function commonRules(sieve: Sieve): Promise<Rule[]> {
  const { project, settings } = sieve;
  const submodules = await sieve.submodules();
  const isRepository = (folder: string): boolean =>
    submodules.has(folder) || project.stat(`${folder}/.git`) !== undefined;
  return [
    ['secret', (path) => isSecretPath(path, settings)],
    ['inside a submodule', (path) => submodules.has(path) || parentsOf(path).some(isRepository)],
  ];
}

/** The frozen repository does not know the `.gitignore` files that tasks have written. */
function newIgnoreRules({ blobs }: Project, state: State): (path: string) => boolean {
  const files = [...state].flatMap(([path, { current }]) => {
    if (posix.basename(path) !== '.gitignore' || current.kind !== 'file') return [];
    const patterns = new TextDecoder().decode(blobs.read(current.hash)).split('\n');
    return [{ prefix: path.slice(0, -'.gitignore'.length), patterns }];
  });
  return (path) =>
    files.some(
      ({ prefix, patterns }) =>
        path.startsWith(prefix) && matchesPatterns(path.slice(prefix.length), patterns),
    );
}

function sift(work: Work, rules: Rule[]): Sifted {
  const left = new Set<string>();
  const reasons = rules.flatMap(([reason, isLeftOut]) => {
    const paths = [...work.keys()].filter((path) => !left.has(path) && isLeftOut(path));
    for (const path of paths) left.add(path);
    return paths.length > 0 ? [`${listSome(paths)} (${reason})`] : [];
  });
  return {
    taken: partOf(work, (path) => !left.has(path)),
    left: partOf(work, (path) => left.has(path)),
    reasons,
  };
}
