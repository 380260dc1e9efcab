/** From a frozen tree to a branch that tasks can land on. */

import { ABSENT } from '../../draft/entry.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { Frozen } from './frozen.ts';
import { Branch } from './git/branch.ts';
import { Committer } from './git/committer.ts';
import type { Uncommitted } from './git/loose-work.ts';
import type { ShippedCommit } from './git/shipped-commits.ts';
import { isUnheld, siftLooseWork } from './git/sieve.ts';
import { shipFolder } from './journal.ts';
import type { Work } from './layers.ts';
import { partOf, withWork, workBetween } from './layers.ts';
import { commitMessage } from './names.ts';
import { describeObstacle } from './obstacles.ts';
import type { Prospect } from './prepare.ts';
import type { Run, Site } from './run.ts';
import { note } from './run.ts';
import type { CheckPolicy } from './trunk.ts';
import { Trunk } from './trunk.ts';

type Ground = Pick<Run, 'branch' | 'committer' | 'commits' | 'sieve' | 'trunk'>;

export interface Opening extends CheckPolicy {
  prospect: Prospect;
  frozen: Frozen;
  uncommitted: Uncommitted;
}

export async function openRun(site: Site, opening: Opening): Promise<Ground> {
  const { prospect, frozen } = opening;
  const { repository, brief, branchName, begun } = prospect;
  const { project, settings } = site.setup;
  const committer = new Committer(repository, frozen, settings, shipFolder(site.planned, brief));
  const base = begun?.branch.tip ?? frozen.head;
  let submodules: Promise<Set<string>> | undefined;
  const sieve = {
    project,
    settings,
    submodules: () => (submodules ??= committer.submodules(base)),
  };
  const first = begun ? undefined : await commitLooseWork(site, opening, { committer, sieve });

  const tip = first?.id ?? base;
  const committed = new Set(frozen.untracked.length > 0 ? await committer.pathsChangedBy(tip) : []);
  const untracked = frozen.untracked.filter((path) => !committed.has(path));
  const trunk = new Trunk(site, opening, { state: await committer.stateAt(tip), untracked });
  try {
    if (first) await checkLooseWork(trunk);
    // Commits that were held while the branch was checked out may be free to move onto it now.
    if (begun?.branch.heldAt) await begun.branch.advance(tip);
    const branch = begun?.branch ?? (await Branch.create(repository.project.root, branchName, tip));
    if (first) site.reporter.emit({ type: 'commit', id: first.id, subject: first.subject });
    return { branch, committer, commits: begun?.commits ?? (first ? [first] : []), sieve, trunk };
  } catch (error) {
    await trunk.close();
    throw error;
  }
}

async function commitLooseWork(
  site: Site,
  { prospect: { brief }, frozen, uncommitted }: Opening,
  { committer, sieve }: Pick<Ground, 'committer' | 'sieve'>,
): Promise<ShippedCommit | undefined> {
  if (uncommitted === 'none') return undefined;
  const added = uncommitted === 'all' ? frozen.untracked : [];
  const work = await looseWorkOf(frozen, added, { committer, sieve });
  const { taken, reasons } = await siftLooseWork(sieve, work);
  if (reasons.length > 0) note(site, `Left out of your uncommitted work: ${reasons.join('; ')}.`);
  if (taken.size === 0) return undefined;
  const description = 'carry over uncommitted work';
  return committer.commit(
    frozen.head,
    taken,
    commitMessage({ type: 'chore', description, brief, tasks: [] }),
  );
}

/** What `git commit --all` would take, with `added`. That is not always what is on disk. */
async function looseWorkOf(
  { project, head, edited, removed = [], unwatched }: Frozen,
  added: string[],
  { committer, sieve }: Pick<Ground, 'committer' | 'sieve'>,
): Promise<Work> {
  const removing = (paths: string[]): Work =>
    new Map(paths.map((path) => [path, { base: ABSENT, current: ABSENT }]));
  const isHeld = (path: string): boolean => !isUnheld(sieve, path);
  const clean = withWork(project, await committer.stateAt(head), removing(added.filter(isHeld)));
  const kept = new Set(unwatched);
  const asInGit = partOf(clean, (path) => kept.has(path));
  const meant = withWork(project, asInGit, removing(removed.filter(isHeld)));
  // These are named only to be reported.
  const unheld = removing([...edited, ...added].filter((path) => !isHeld(path)));
  return new Map([...unheld, ...workBetween(project, clean, meant)]);
}

async function checkLooseWork(trunk: Trunk): Promise<void> {
  const checked = await trunk.check(trunk.state);
  if (!checked.obstacle) return;
  const why = describeObstacle(checked, trunk.hiddenPaths);
  throw new HamsterError(`Your uncommitted work cannot be the branch's first commit. ${why}`, {
    hint: 'No branch was made. `--uncommitted none` leaves that work out, and `all` adds untracked files.',
  });
}
