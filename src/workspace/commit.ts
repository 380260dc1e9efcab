/** Commits from a private index, so that the user's own edits and staged work stay out. */

import { ABSENT, type Entry, sameEntry } from '../draft/entry.ts';
import { mergeEntries } from '../draft/merge/entries.ts';
import { explain, HamsterError } from '../platform/errors.ts';
import { askGit, runGit, splitRecords } from '../platform/git.ts';
import { whyProgramFailed } from '../platform/program.ts';
import { listSome } from '../platform/wording.ts';
import { GitIndex } from './commit-index.ts';
import type { CommitPlan } from './commit-plan.ts';
import { headOf, type Repository } from './commit-repository.ts';

const MOST_HOOK_LINES = 30;

export interface Committed {
  id: string;
  message: string;
  paths: string[];
  notes: string[];
}

/** The user's hooks run and their signing key is used, as in any commit of theirs. */
export async function makeCommit(plan: CommitPlan, message: string): Promise<Committed> {
  const { repository, entries } = plan;
  const { project, head } = repository;
  await GitIndex.of(repository, head, async (index) => {
    await index.write(entries);
    // On top of another commit, this index would take back all that the other one did.
    if ((await headOf(project)) !== head) {
      throw new HamsterError('The branch moved meanwhile, so nothing was committed.', {
        hint: 'Try again.',
      });
    }
    const args = ['commit', '--quiet', '--cleanup=whitespace', '--file=-'];
    const result = await runGit(project.root, args, { input: message, env: index.env });
    if (result.status !== 0) throw refusal(`${result.stdout}${whyProgramFailed(result)}`, message);
  });

  const id = (await askGit(project.root, ['rev-parse', 'HEAD'])).toString().trim();
  // A hook may have changed what went in.
  const listing = ['diff-tree', '-r', '-z', '--root', '--no-commit-id', '--name-only', id];
  const paths = splitRecords(await askGit(project.root, listing));
  const notes = await catchUpIndex(repository, id, paths).catch((error) => [
    `Your index still has the old versions, so unstage those files: ${explain(error).message}`,
  ]);
  return { id, message, paths, notes: [...plan.notes, ...notes] };
}

/** Merges the commit into what the user has staged. Left as it was, the index would revert it. */
async function catchUpIndex(
  repository: Repository,
  id: string,
  paths: string[],
): Promise<string[]> {
  const { project, head } = repository;
  const before = await GitIndex.of(repository, head, (index) => index.read(paths));
  const after = await GitIndex.of(repository, id, (index) => index.read(paths));
  const index = new GitIndex(repository);
  const updates = new Map<string, Entry>();
  const kept: string[] = [];
  for (const [path, mine] of await index.read(paths)) {
    const sides = { base: before.get(path) ?? ABSENT, mine, draft: after.get(path) ?? ABSENT };
    const { entry } = mergeEntries(project.blobs, sides);
    if (!entry) kept.push(path);
    else if (!sameEntry(entry, mine)) updates.set(path, entry);
  }
  await index.write(updates);
  // This only saves time: if it fails, the user's next `git status` does the same.
  await runGit(project.root, ['update-index', '-q', '--refresh']);
  if (kept.length === 0) return [];
  return [`What you staged overlaps the commit, and stays as you staged it: ${listSome(kept)}.`];
}

function refusal(output: string, message: string): HamsterError {
  const lines = output.trim().split('\n').slice(-MOST_HOOK_LINES).filter(Boolean);
  const title = 'Git, or one of its hooks, refused the commit.';
  return new HamsterError([title, ...lines.map((line) => `  ${line}`)].join('\n'), {
    hint: `The changes stay applied. Fix the cause and commit again. The message was:\n${message}`,
  });
}
