/** Ships a brief. It knows no terminal: it takes options and a signal, and emits events. */

import { setMaxListeners } from 'node:events';
import { isFinished } from '../../briefs/brief.ts';
import { tryLock } from '../../platform/lock.ts';
import { noteRunning } from '../../platform/running.ts';
import { catchUp } from './catch-up.ts';
import type { Crew } from './crew.ts';
import type { Report } from './events.ts';
import type { Frozen } from './frozen.ts';
import { freeze } from './frozen.ts';
import type { Uncommitted } from './git/loose-work.ts';
import { Journal, shipFolder } from './journal.ts';
import { openRun } from './open-run.ts';
import { clearOwnDrafts } from './own-drafts.ts';
import type { Order, Prospect } from './prepare.ts';
import { alreadyShipping, lockOf, readProspect } from './prepare.ts';
import { briefingFor } from './prompts.ts';
import { makeReport, nameOf } from './report.ts';
import type { Audience } from './reporter.ts';
import { Reporter } from './reporter.ts';
import type { Run, Site, TakeUnlanded } from './run.ts';
import { note } from './run.ts';
import type { Progress } from './run-waves.ts';
import { runWaves } from './run-waves.ts';
import { secretsAmong } from './secret-values.ts';
import type { Checked, CheckPolicy } from './trunk.ts';
import { TRUNK } from './trunk.ts';

export interface ShipOptions extends Order, Audience, CheckPolicy {
  crew: Crew;
  /** It has no say in a resume. */
  uncommitted: Uncommitted;
  /** A tree that nothing will change, such as a snapshot, to use in place of a copy of the project. */
  frozen?: Frozen | undefined;
  /** By default it is read from the repository, once the ship's lock is held. */
  prospect?: Prospect | undefined;
  /** No commit may bring the secret ones among their values into the repository. */
  variables?: Record<string, string> | undefined;
  /** For a ship whose drafts will not outlast it. */
  takeUnlanded?: TakeUnlanded | undefined;
  signal: AbortSignal;
}

/** Once there is a branch, an abort gives a report like any other end. Before that, it rejects. */
export async function shipBrief(options: ShipOptions): Promise<Report> {
  const unlock = tryLock(lockOf(options));
  if (!unlock) throw alreadyShipping(options);
  try {
    const reporter = new Reporter(options);
    const prospect = options.prospect ?? (await readProspect(options));
    const report = await shipLocked(options, prospect, reporter);
    reporter.emit({ type: 'report', report });
    return report;
  } finally {
    unlock();
  }
}

async function shipLocked(
  options: ShipOptions,
  prospect: Prospect,
  reporter: Reporter,
): Promise<Report> {
  const { setup, signal } = options;
  const { brief, branchName, waves, begun, repository } = prospect;
  reporter.emit({
    type: 'start',
    brief: brief.slug,
    branch: branchName,
    waves: waves.map(({ number, tasks }) => ({
      number,
      tasks: tasks.map(({ task }) => nameOf(task)),
    })),
    done: brief.tasks.filter(isFinished).map(nameOf),
  });

  const folder = shipFolder(setup.project, brief);
  const base = begun ? undefined : repository.head;
  const abandoned = begun?.journal ? undefined : Journal.find(folder);
  const journal = begun?.journal ?? Journal.create(folder, { branch: branchName, base });
  const mayReuse = begun?.journal !== undefined;
  const frozen = options.frozen ?? (await freeze({ setup, folder, mayReuse, reporter, signal }));

  const site = {
    setup: { ...setup, project: frozen.project, startFolder: '' },
    planned: setup.project,
    journal,
    reporter,
    signal,
  };
  return shipFrozen(options, prospect, { site, frozen, abandoned });
}

async function shipFrozen(
  options: ShipOptions,
  prospect: Prospect,
  { frozen, abandoned, ...given }: { site: Site; frozen: Frozen; abandoned: Journal | undefined },
): Promise<Report> {
  const failure = new AbortController();
  const site = { ...given.site, signal: AbortSignal.any([options.signal, failure.signal]) };
  setMaxListeners(0, site.signal);
  let isResumable = prospect.begun !== undefined;
  try {
    if (!options.frozen) noteRunning(frozen.project.folder);
    if (abandoned) await clearOwnDrafts({ ...site, journal: abandoned }, []);
    const { brief } = prospect;
    const ground = await openRun(site, { ...options, prospect, frozen });
    const run = {
      ...site,
      ...ground,
      brief,
      crew: options.crew,
      briefing: briefingFor(brief, options.plan),
      secrets: secretsAmong(options.variables ?? {}),
      takeUnlanded: options.takeUnlanded,
    };
    isResumable = true;

    const report = await work(run, options, prospect, failure).finally(() => run.trunk.close());
    if (report.outcome === 'interrupted') return report;
    const isComplete = report.outcome === 'shipped';
    await clearOwnDrafts(run, isComplete ? [] : [TRUNK, ...report.blocked.map(({ id }) => id)]);
    run.journal.add({ type: 'end', isComplete: isComplete && !run.journal.openWave });
    // What blocked a task may be cured in the user's tree, so the next run takes a new copy.
    isResumable = false;
    return report;
  } finally {
    await frozen.release({ keep: isResumable });
  }
}

async function work(
  run: Run,
  options: ShipOptions,
  { waves, vanished }: Prospect,
  failure: AbortController,
): Promise<Report> {
  const progress: Progress = { blocked: [], landed: new Set() };
  try {
    if (vanished) note(run, vanished);
    await catchUp(run, options.brief);
    const { jobs } = run.setup.settings.ship;
    await runWaves(run, waves, progress, { jobs, onError: (error) => failure.abort(error) });
    return makeReport(run, progress, await validate(run));
  } catch (error) {
    if (options.signal.aborted) return makeReport(run, progress, undefined);
    throw error;
  }
}

/** The checks once more, on the branch as git gives it back: through its filters, with its modes. */
async function validate({ commits, committer, branch, trunk, reporter }: Run): Promise<Checked> {
  if (commits.length === 0) return { verdict: undefined, obstacle: undefined };
  reporter.step(undefined, 'Validating the branch');
  return trunk.check(await committer.stateAt(branch.tip));
}
