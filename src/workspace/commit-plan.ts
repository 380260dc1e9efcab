/** Works out what a commit of a draft's applied changes would hold. */

import type { Settings } from '../config/settings.ts';
import type { Draft } from '../draft/draft.ts';
import { ABSENT, type Entry, sameEntry } from '../draft/entry.ts';
import type { Operation } from '../draft/history.ts';
import { isWithin, parentsOf } from '../draft/paths.ts';
import { HamsterError } from '../platform/errors.ts';
import { askGit, joinRecords, splitRecords } from '../platform/git.ts';
import { isSecretPath } from '../platform/secrets/names.ts';
import { listSome } from '../platform/wording.ts';
import { type Entries, GitIndex } from './commit-index.ts';
import { suggestMessage } from './commit-message.ts';
import { type FileStory, replay } from './commit-replay.ts';
import { openRepository, type Repository } from './commit-repository.ts';

export interface CommitPlan {
  repository: Repository;
  /** What differs from the last commit, as git stores it. */
  entries: Entries;
  /** A suggestion. */
  message: string;
  /** What is left out, and why. */
  notes: string[];
}

/** Covers the applies that have not been undone, at or under `within`, less what is committed. */
export async function planCommit(
  draft: Draft,
  settings: Settings,
  within: readonly string[] = [''],
): Promise<CommitPlan> {
  const repository = await openRepository(draft.project);
  const applies = draft.history.done.filter(({ kind }) => kind === 'apply');
  const written = new Set(applies.flatMap(({ writes }) => writes.map(({ path }) => path)));
  const wanted = [...written].filter((path) => within.some((folder) => isWithin(path, folder)));

  return GitIndex.of(repository, repository.head, async (index) => {
    const { paths, notes } = await committable(wanted.sort(), repository, index, settings);
    const entries = separate(repository, await readStories(paths, applies, repository, index));
    if (entries.size === 0) throw nothingToCommit(draft, notes);
    const message = suggestMessage(
      draft.history.done,
      [...entries.keys()],
      await headTime(repository),
    );
    return { repository, entries, message, notes };
  });
}

async function committable(
  candidates: string[],
  { project }: Repository,
  index: GitIndex,
  settings: Settings,
): Promise<{ paths: string[]; notes: string[] }> {
  let paths = candidates;
  const notes: string[] = [];
  const leaveOut = (reason: string, isLeftOut: (path: string) => boolean): void => {
    const left = new Set(paths.filter(isLeftOut));
    if (left.size > 0) notes.push(`Left out, as ${reason}: ${listSome([...left])}.`);
    paths = paths.filter((path) => !left.has(path));
  };

  const submodules = new Set(await index.submodules());
  leaveOut('part of a submodule or nested repository (commit it there)', (path) =>
    parentsOf(path).some((folder) => submodules.has(folder) || project.stat(`${folder}/.git`)),
  );
  leaveOut('secret', (path) => isSecretPath(path, settings));

  // With `./`, a name that begins with a colon is not read as a pattern.
  const names = paths.filter((path) => project.stat(path)).map((path) => `./${path}`);
  const input = joinRecords(names);
  const args = ['check-ignore', '-z', '--stdin'];
  const ignored = new Set(splitRecords(await askGit(project.root, args, { input, answers: [1] })));
  leaveOut('ignored by git', (path) => ignored.has(`./${path}`));
  return { paths, notes };
}

/** The story of each path that differs from the last commit. */
async function readStories(
  paths: string[],
  applies: Operation[],
  { project }: Repository,
  index: GitIndex,
): Promise<Map<string, FileStory>> {
  const inHead = await index.read(paths);
  const now = await index.convert(new Map(paths.map((path) => [path, project.capture(path)])));
  const stories = new Map<string, FileStory>();
  for (const [path, onDisk] of now) {
    const committed = inHead.get(path) ?? ABSENT;
    if (!sameEntry(committed, onDisk)) stories.set(path, { committed, onDisk, rewrites: [] });
  }

  for (const apply of applies) {
    const writes = apply.writes.filter(({ path }) => stories.has(path));
    const befores = await index.convert(new Map(writes.map(({ path, before }) => [path, before])));
    const afters = await index.convert(new Map(writes.map(({ path, after }) => [path, after])));
    for (const [path, after] of afters) {
      stories.get(path)?.rewrites.push({ before: befores.get(path) ?? ABSENT, after });
    }
  }
  return stories;
}

function separate({ project }: Repository, stories: Map<string, FileStory>): Entries {
  const entries = new Map<string, Entry>();
  const entangled: string[] = [];
  for (const [path, story] of stories) {
    const entry = replay(project.blobs, story);
    if (!entry) entangled.push(path);
    else if (!sameEntry(entry, story.committed)) entries.set(path, entry);
  }
  if (entangled.length === 0) return entries;
  const where = listSome(entangled);
  throw new HamsterError(
    `Nothing was committed: in ${where}, the applied changes build on your own uncommitted lines.`,
    { hint: 'Commit that with git, then try again for the rest.' },
  );
}

function nothingToCommit({ id, changes }: Draft, notes: string[]): HamsterError {
  const message = [`Draft ${id} has no applied change left to commit.`, ...notes].join('\n');
  const hint = changes.size > 0 ? 'Its pending changes need `hamster apply` first.' : undefined;
  return new HamsterError(message, { hint });
}

async function headTime({ project, head }: Repository): Promise<number> {
  if (!head) return 0;
  const output = await askGit(project.root, ['rev-list', '-1', '--timestamp', head, '--']);
  return Number(output.toString().split(' ')[0]) * 1000;
}
