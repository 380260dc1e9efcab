/** What a ship would do, for the user to confirm. It changes nothing. */

import { join } from 'node:path';
import type { Brief, Plan } from '../../briefs/brief.ts';
import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { liveOwner } from '../../platform/lock.ts';
import type { Repository } from '../../workspace/commit-repository.ts';
import { openRepository } from '../../workspace/commit-repository.ts';
import type { Setup } from '../../workspace/setup.ts';
import { Branch, checkRoomFor } from './git/branch.ts';
import type { ShippedCommit } from './git/shipped-commits.ts';
import { landedTasks, readShippedCommits } from './git/shipped-commits.ts';
import { Journal, shipFolder } from './journal.ts';
import { branchNameOf } from './names.ts';
import type { ScheduledWave } from './schedule.ts';
import { schedule, withDone } from './schedule.ts';
import { describeVanished } from './vanished.ts';

export interface Order {
  setup: Setup;
  plan: Plan;
  brief: Brief;
  /** Whether to go on with the brief's branch if it exists. Otherwise that is an error. */
  resumes: boolean;
}

export interface Prospect {
  repository: Repository;
  /** With the tasks that are on the branch marked done. */
  brief: Brief;
  branchName: string;
  waves: ScheduledWave[];
  /** A warning, if tasks are marked done for commits that this ship will not have. */
  vanished: string | undefined;
  /** Undefined if the ship begins afresh. */
  begun: { branch: Branch; commits: ShippedCommit[]; journal: Journal | undefined } | undefined;
}

export function lockOf({ setup, brief }: Order): string {
  return join(shipFolder(setup.project, brief), 'lock');
}

export function alreadyShipping(order: Order): HamsterError {
  const pid = liveOwner(lockOf(order))?.split('-')[0] ?? 'unknown';
  return new HamsterError(`Another Hamster (process ${pid}) is shipping ${order.brief.slug}.`, {
    hint: 'Wait for it to finish, or stop it and run `hamster resume`.',
  });
}

export function prepareShip(order: Order): Promise<Prospect> {
  return liveOwner(lockOf(order)) ? Promise.reject(alreadyShipping(order)) : readProspect(order);
}

export async function readProspect({ setup, brief, resumes }: Order): Promise<Prospect> {
  const { project, settings } = setup;
  if (settings.mode === 'plan') {
    throw new HamsterError('Plan mode allows no edits, so no task could be built.', {
      hint: 'Set `mode` to draft. `hamster plan` shows the waves and changes nothing.',
    });
  }
  const repository = await openRepository(project);
  const journal = Journal.find(shipFolder(project, brief));
  // The name follows the lowest id, so it may have changed since the branch was made.
  const earlier = journal && (await Branch.find(project.root, journal.header.branch));
  const branchName = earlier?.name ?? branchNameOf(brief);
  const branch = earlier ?? (await Branch.find(project.root, branchName));
  if (!branch) {
    await checkRoomFor(project.root, branchName);
    const vanished = await describeVanished(project.root, brief, journal, 'HEAD');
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
  const vanished = await describeVanished(project.root, brief, journal, branch.tip);
  return { repository, brief: left, branchName, waves, vanished, begun };
}

/**
 * For a repository that the caller has just made, where git has nothing to tell. To the engine
 * this is a ship that was begun at `start`, and has yet to land a task.
 */
export async function beginInNewRepository(
  project: Project,
  brief: Brief,
  start: string,
): Promise<Prospect> {
  const branchName = branchNameOf(brief);
  const branch = await Branch.createFirst(project.root, branchName, start);
  const journal = Journal.create(shipFolder(project, brief), { branch: branchName, base: start });
  return {
    repository: { project, gitFolder: project.fileOf('.git'), head: start },
    brief,
    branchName,
    waves: schedule(brief, journal),
    vanished: undefined,
    begun: { branch, commits: [], journal },
  };
}
