/**
 * Works out what a ship would do, for the user to confirm: its branch, and the waves that earlier
 * runs have left.
 */

import { join } from 'node:path';
import { allTasks, type Brief, isFinished, type Plan, type Task } from '../../briefs/brief.ts';
import { planWaves, type Wave } from '../../briefs/waves.ts';
import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { liveOwner } from '../../platform/lock.ts';
import { listSome } from '../../platform/wording.ts';
import { openRepository, type Repository } from '../../workspace/git-repository.ts';
import type { Setup } from '../../workspace/setup.ts';
import { branchNameOf, checkRoomFor, ShipBranch } from './branch.ts';
import { landedTasks, readShippedCommits, type ShippedCommit } from './commit-messages.ts';
import { ShipJournal, shipFolder } from './journal.ts';

export interface ShipTarget {
  setup: Setup;
  plan: Plan;
  brief: Brief;
  /**
   * Whether to go on with the brief's branch if it exists. Otherwise an existing branch is an
   * error.
   */
  resumes: boolean;
}

export interface PreparedShip {
  repository: Repository;
  /** The brief, with the tasks that are on the branch marked done. */
  brief: Brief;
  branchName: string;
  waves: ScheduledWave[];
  /** A warning, if tasks are marked done whose commits this ship will not have. */
  vanished: string | undefined;
  /** Undefined if the ship begins afresh. */
  begun:
    | { branch: ShipBranch; commits: ShippedCommit[]; journal: ShipJournal | undefined }
    | undefined;
}

export function lockOf({ setup, brief }: ShipTarget): string {
  return join(shipFolder(setup.project, brief), 'lock');
}

export function alreadyShipping(target: ShipTarget): HamsterError {
  const pid = liveOwner(lockOf(target))?.split('-')[0] ?? 'unknown';
  return new HamsterError(`Another Hamster (process ${pid}) is shipping ${target.brief.slug}.`, {
    hint: 'Wait for it to finish, or stop it and run `hamster resume`.',
  });
}

/** Changes nothing. Rejects if another process is shipping the brief. */
export function prepareShip(target: ShipTarget): Promise<PreparedShip> {
  return liveOwner(lockOf(target))
    ? Promise.reject(alreadyShipping(target))
    : prepareLocked(target);
}

/** The same, for a caller that holds the ship's lock. */
export async function prepareLocked({ setup, brief, resumes }: ShipTarget): Promise<PreparedShip> {
  const { project, settings } = setup;
  if (settings.mode === 'plan') {
    throw new HamsterError('Plan mode allows no edits, so no task could be built.', {
      hint: 'Set `mode` to draft. `hamster plan` shows the waves and changes nothing.',
    });
  }
  const repository = await openRepository(project);
  const journal = ShipJournal.find(shipFolder(project, brief));
  // A branch is named after the lowest task id, which may have changed since. So the journal's name
  // comes first.
  const earlier = journal && (await ShipBranch.find(project.root, journal.header.branch));
  const branchName = earlier?.name ?? branchNameOf(brief);
  const branch = earlier ?? (await ShipBranch.find(project.root, branchName));
  if (!branch) {
    await checkRoomFor(project.root, branchName);
    const vanished = await describeMissingCommits(project.root, brief, journal, 'HEAD');
    const waves = schedule(brief, undefined);
    return { repository, brief, branchName, waves, vanished, begun: undefined };
  }
  if (!resumes) {
    throw new HamsterError(`The branch ${branchName} already exists.`, {
      hint: `\`hamster resume ${brief.slug}\` goes on with it. To begin again, delete or rename it, and set its tasks back to todo.`,
    });
  }

  const own = earlier && journal;
  const range = { base: own?.header.base, tip: branch.tip };
  const commits = await readShippedCommits(project.root, brief, range);
  const left = withDone(brief, landedTasks(commits));
  const begun = { branch, commits, journal: own };
  const waves = schedule(left, own);
  const vanished = await describeMissingCommits(project.root, brief, journal, branch.tip);
  return { repository, brief: left, branchName, waves, vanished, begun };
}

/**
 * Prepares a ship in a repository that the caller has just made, so nothing is read from git. It is
 * treated as a ship that began at `start` and has not yet landed a task.
 */
export async function beginInNewRepository(
  project: Project,
  brief: Brief,
  start: string,
): Promise<PreparedShip> {
  const branchName = branchNameOf(brief);
  const branch = await ShipBranch.createFirst(project.root, branchName, start);
  const journal = ShipJournal.create(shipFolder(project, brief), {
    branch: branchName,
    base: start,
  });
  return {
    repository: { project, gitFolder: project.fileOf('.git'), head: start },
    brief,
    branchName,
    waves: schedule(brief, journal),
    vanished: undefined,
    begun: { branch, commits: [], journal },
  };
}

export interface ScheduledWave {
  number: number;
  tasks: Wave;
  /**
   * Set for a wave that was interrupted: the commit that it began on, and all of its tasks, landed
   * or not.
   */
  begun?: { base: string; tasks: string[] };
}

export function withDone(brief: Brief, ids: ReadonlySet<string>): Brief {
  const mark = (task: Task): Task => ({
    ...task,
    status: ids.has(task.id) ? 'done' : task.status,
    subtasks: task.subtasks.map(mark),
  });
  return { ...brief, tasks: brief.tasks.map(mark) };
}

/**
 * The waves that are left. An interrupted wave keeps its members, since planning afresh would move
 * later tasks into it.
 */
export function schedule(brief: Brief, journal: ShipJournal | undefined): ScheduledWave[] {
  const begun = journal?.openWave;
  // A wave that landed nothing has no review, and its number is free again.
  const last = begun?.number ?? journal?.all('review').at(-1)?.wave ?? 0;
  const numbered = (tasks: Wave, index: number): ScheduledWave => ({
    number: last + index + 1,
    tasks,
  });
  if (!begun) return planWaves(brief).map(numbered);

  const members = planWaves(brief)
    .flat()
    .filter(({ task }) => begun.tasks.includes(task.id));
  const ids = members.flatMap(({ task }) => [task, ...task.subtasks]).map(({ id }) => id);
  const later = planWaves(withDone(brief, new Set(ids)));
  return [{ number: last, tasks: members, begun }, ...later.map(numbered)];
}

/**
 * Warns of tasks that are still marked done after their branch was deleted or reset. It is not an
 * error, since a squash merge can keep the work and drop the trailers.
 */
async function describeMissingCommits(
  root: string,
  brief: Brief,
  journal: ShipJournal | undefined,
  tip: string,
): Promise<string | undefined> {
  const shipped = new Set(journal?.all('shelf').flatMap(({ task, draft }) => (draft ? [] : task)));
  const marked = brief.tasks.filter((task) => shipped.has(task.id) && isFinished(task));
  if (marked.length === 0) return undefined;

  const range = { base: journal?.header.base, tip };
  const present = landedTasks(await readShippedCommits(root, brief, range));
  const ids = marked.map(({ id }) => id).filter((id) => !present.has(id));
  if (ids.length === 0) return undefined;
  return `Marked done by an earlier ship, but in no commit here: ${listSome(ids)}. Unless that work was merged some other way, set the status to todo to have it built again.`;
}

/** The briefs that a resume could mean: that of the current branch, else those left under way. */
export function findBegun(project: Project, { briefs }: Plan): Brief[] {
  const journals = new Map(
    briefs.map((brief) => [brief, ShipJournal.find(shipFolder(project, brief))]),
  );
  const current = project.branch();
  const tiers: ((brief: Brief) => boolean)[] = [
    (brief) =>
      current !== undefined &&
      [branchNameOf(brief), journals.get(brief)?.header.branch].includes(current),
    (brief) => journals.get(brief)?.isComplete === false,
    (brief) => allTasks(brief).some(({ status }) => status === 'in_progress'),
  ];
  return tiers.map((fits) => briefs.filter(fits)).find((found) => found.length > 0) ?? [];
}
