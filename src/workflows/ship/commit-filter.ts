/** Decides which changes may be committed, and gives a reason for each that is left out. */

import { posix } from 'node:path';
import { PLAN_FOLDER } from '../../briefs/plan-files.ts';
import type { Settings } from '../../config/settings.ts';
import { MAX_FILE_BYTES } from '../../draft/disk.ts';
import { foldCase, isWithin, parentsOf } from '../../draft/paths.ts';
import type { Project } from '../../draft/project.ts';
import { isSecretPath, matchesPatterns } from '../../platform/secrets/names.ts';
import { listSome } from '../../platform/wording.ts';
import { BUILT_IN_IGNORES, findIgnored, findTracked } from '../../sandbox/index.ts';
import { type ChangeSet, filterWork, type TreeState, withWork } from './tree-state.ts';

export interface FilteredWork {
  taken: ChangeSet;
  left: ChangeSet;
  /** Why files were left out, each as a phrase: `.env (secret)`. */
  reasons: string[];
}

type FilterRule = [reason: string, isLeftOut: (path: string) => boolean];

export interface CommitFilter {
  /** The frozen project. */
  project: Project;
  settings: Settings;
  /** Called only once there is work to filter, so that no task waits for git before it starts. */
  submodules(): Promise<ReadonlySet<string>>;
}

/**
 * Whether a file is secret or too large for a draft. No `TreeState` holds such a file, so it stays
 * as the frozen copy has it.
 */
export function isLeftOutOfCopy(
  { project, settings }: Omit<CommitFilter, 'submodules'>,
  path: string,
): boolean {
  const stats = project.stat(path) ?? project.original.stat(path);
  return isSecretPath(path, settings) || (stats?.size ?? 0) > MAX_FILE_BYTES;
}

/** Filters the user's own uncommitted work. */
export async function filterUncommittedWork(
  commitFilter: CommitFilter,
  work: ChangeSet,
): Promise<FilteredWork> {
  const { project } = commitFilter;
  // A file that was not copied looks deleted, but is not.
  const wasNotCopied = (path: string): boolean =>
    !project.stat(path) && project.original.stat(path) !== undefined;
  const isMissing = (path: string): boolean =>
    isLeftOutOfCopy(commitFilter, path) || wasNotCopied(path);
  return applyRules(work, [
    ...(await commonRules(commitFilter)),
    ['too large, or in view.exclude', isMissing],
  ]);
}

/** Filters a worker's changes, which were made on `state`. */
export async function filterWorkerChanges(
  commitFilter: CommitFilter,
  work: ChangeSet,
  { state, untracked }: { state: TreeState; untracked: ReadonlySet<string> },
): Promise<FilteredWork> {
  const { project } = commitFilter;
  const ignored = await findIgnored(project, [...work.keys()]);
  const unlisted = await findUnlisted(project, work, state);
  const isNewlyIgnored = newIgnoreRules(project, withWork(project, state, work));
  const isAdded = (path: string): boolean => work.get(path)?.base.kind === 'absent';
  return applyRules(work, [
    ...(await commonRules(commitFilter)),
    ['part of the plan', (path) => isWithin(foldCase(path), PLAN_FOLDER)],
    [
      'an untracked file of yours',
      (path) => untracked.has(path) || (unlisted.has(path) && !ignored.has(path)),
    ],
    ['ignored by git', (path) => ignored.has(path) || (isAdded(path) && isNewlyIgnored(path))],
  ]);
}

/**
 * Untracked files in folders such as `build/`. There are too many of them to list with the user's
 * uncommitted files.
 */
async function findUnlisted(
  project: Project,
  work: ChangeSet,
  state: TreeState,
): Promise<Set<string>> {
  const paths = [...work.keys()].filter(
    (path) => matchesPatterns(path, BUILT_IN_IGNORES) && !state.has(path) && project.stat(path),
  );
  const tracked = await findTracked(project, paths);
  return new Set(paths.filter((path) => !tracked.has(path)));
}

async function commonRules(commitFilter: CommitFilter): Promise<FilterRule[]> {
  const { project, settings } = commitFilter;
  const submodules = await commitFilter.submodules();
  const isRepository = (folder: string): boolean =>
    submodules.has(folder) || project.stat(`${folder}/.git`) !== undefined;
  return [
    ['secret', (path) => isSecretPath(path, settings)],
    ['inside a submodule', (path) => submodules.has(path) || parentsOf(path).some(isRepository)],
  ];
}

/** The frozen repository does not know the `.gitignore` files that tasks have written. */
function newIgnoreRules({ blobs }: Project, state: TreeState): (path: string) => boolean {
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

function applyRules(work: ChangeSet, rules: FilterRule[]): FilteredWork {
  const left = new Set<string>();
  const reasons = rules.flatMap(([reason, isLeftOut]) => {
    const paths = [...work.keys()].filter((path) => !left.has(path) && isLeftOut(path));
    for (const path of paths) left.add(path);
    return paths.length > 0 ? [`${listSome(paths)} (${reason})`] : [];
  });
  return {
    taken: filterWork(work, (path) => !left.has(path)),
    left: filterWork(work, (path) => left.has(path)),
    reasons,
  };
}
