/** One delivery, from the queue to its backend. */

import { describeError, HamsterError } from '../../platform/errors.ts';
import type { Mask } from '../../platform/secrets/mask.ts';
import { listSome } from '../../platform/wording.ts';
import type { ShipEvent, ShipReport } from '../../workflows/ship/events.ts';
import { isBuilding } from '../api.ts';
import type { DeliveryRequest, RepoAt } from '../backend.ts';
import { haveSameSources, staleReasons } from '../staleness.ts';
import type {
  DeliveryRecord,
  EnvironmentRecord,
  EnvironmentSnapshot,
  JobRecord,
} from '../store/records.ts';
import { eventStream, logStream } from '../store/store.ts';
import { maskData, maskOf } from '../variables/masking.ts';
import { findBranches, findCommitted, refOf, tasksOn } from './branches.ts';
import { beginBuild } from './build.ts';
import { backendOf, variablesOf, type WorkContext } from './context.ts';
import { type DeliveryOutcome, endDelivery } from './end-delivery.ts';
import { withTimeLimit } from './jobs.ts';
import { recover } from './recovery.ts';
import { refresh } from './refresh.ts';

interface StartingPoint {
  environment: EnvironmentRecord;
  snapshot: EnvironmentSnapshot;
  /** At their latest commits. */
  latest: RepoAt[];
}

/** `fetched` are the repos as they were when it was queued. */
export async function runDelivery(
  context: WorkContext,
  record: DeliveryRecord,
  { fetched, signal }: { fetched: RepoAt[]; signal: AbortSignal },
): Promise<void> {
  const { store, deliveryLimit } = context;
  const { id, environmentId } = record;
  const notify = (text: string): void =>
    store.streams.append(eventStream(id), { type: 'notice', text, time: Date.now() });
  const waiting = { environmentId, signal, notify };
  const hasWaited = deliveryLimit.isFull;
  const work = async (): Promise<DeliveryOutcome> => {
    const fetchRepos = (): Promise<RepoAt[]> =>
      refresh(context, store.environment(environmentId), signal);
    const known = hasWaited ? await fetchRepos() : fetched;
    const latest = (await awaitBuild(context, waiting)) ? await fetchRepos() : known;
    return ship(context, record, takeSnapshot(context, record, latest, waiting), signal);
  };
  const outcome = await deliveryLimit
    .use(signal, work)
    .catch((error) => ({ error: signal.aborted ? signal.reason : error }));
  await endDelivery(context, id, outcome);
}

/** Once its job names the snapshot, no sweep removes that. */
function takeSnapshot(
  { store }: WorkContext,
  record: DeliveryRecord,
  latest: RepoAt[],
  waiting: Waiting,
): StartingPoint {
  return store.database.transaction(() => {
    const environment = store.environment(record.environmentId);
    if (![record.repos, latest].every((repos) => haveSameSources(repos, environment.repos))) {
      throw new HamsterError("The environment's repos were changed while it waited.");
    }
    const snapshot = usableSnapshot(environment, waiting);
    const job = store.jobs.find(record.id) as JobRecord;
    store.jobs.put({ ...job, snapshot: snapshot.id, backend: snapshot.backend });
    const repos = record.repos.map((repo, at) => ({
      ...repo,
      base: repo.base ?? latest[at]?.commit,
    }));
    store.saveDelivery({ ...record, repos, status: 'running' });
    return { environment, snapshot, latest };
  });
}

async function ship(
  context: WorkContext,
  record: DeliveryRecord,
  start: StartingPoint,
  stopping: AbortSignal,
): Promise<DeliveryOutcome> {
  const variables = await variablesOf(context, start.environment);
  const mask = maskOf(variables);
  const named = (report: ShipReport): ShipReport => ({ ...report, branch: record.branchName });
  const emit = (event: ShipEvent): void => {
    const own = {
      ...event,
      ...(event.type === 'start' && { branch: record.branchName }),
      ...(event.type === 'report' && { report: named(event.report) }),
    };
    context.store.streams.append(eventStream(record.id), maskData(mask, own));
  };

  const seconds = context.settings.environments.deliveryTimeout;
  const hint = 'The setting environments.deliveryTimeout allows more.';
  const limit = { subject: 'The delivery', seconds, hint };
  const request = { ...(await requestOf(context, record, start)), variables, emit };
  const backend = await backendOf(context, start.snapshot.backend);
  return withTimeLimit(limit, stopping, async (signal, timeoutMs) => {
    const report = maskData(mask, named(await backend.deliver({ ...request, signal, timeoutMs })));
    const leaked = await findCommitted(context, context.store.delivery(record.id), variables);
    if (leaked.length > 0) {
      const text = `Its commits hold the value of ${listSome(leaked)}. Look before you push them.`;
      emit({ type: 'notice', text, time: Date.now() });
      report.notes.push(text);
    }
    return { report, error: report.outcome === 'interrupted' ? signal.reason : undefined };
  }).catch((error) => ({ error: stopping.aborted ? error : masked(mask, error) }));
}

function masked(mask: Mask, error: unknown): HamsterError {
  return new HamsterError(mask.apply(describeError(error)));
}

/** A retry reads the latest plan, and goes on from what has landed. */
async function requestOf(
  context: WorkContext,
  record: DeliveryRecord,
  { environment, snapshot, latest }: StartingPoint,
): Promise<Omit<DeliveryRequest, 'variables' | 'emit' | 'signal' | 'timeoutMs'>> {
  const { id, brief, briefFolder, options } = record;
  const repos = latest.map((repo, place) => ({
    ...(environment.repos[place] ?? repo),
    mirror: repo.mirror,
    commit: record.repos[place]?.landed ?? repo.commit,
  }));
  const { commit } = latest.find(({ name }) => name === brief.repo) as RepoAt;
  return {
    id,
    repos,
    snapshot: { id: snapshot.id, address: snapshot.address, commits: snapshot.commits },
    brief: { repo: brief.repo, commit, folder: briefFolder },
    done: await doneBefore(context, record),
    options,
    ref: refOf(id),
  };
}

/** A task that reached only some of its repos has unlanded work in the others, and is not done. */
async function doneBefore(context: WorkContext, record: DeliveryRecord): Promise<string[]> {
  if (!record.retryOf) return [];
  const { unlanded = [] } = context.store.delivery(record.retryOf);
  const landed = await tasksOn(await findBranches(context, record), record);
  return [...landed].filter((id) => !unlanded.some(({ task }) => task === id));
}

// What a delivery waits for: a snapshot that is not stale or, failing that, the last good one.

export interface Waiting {
  environmentId: string;
  signal: AbortSignal;
  notify(text: string): void;
}

/** Begins a build if one is due, and waits for any that is under way. Returns whether it waited. */
async function awaitBuild(context: WorkContext, waiting: Waiting): Promise<boolean> {
  const { store } = context;
  const { environmentId, signal, notify } = waiting;
  let record = store.database.transaction(() => {
    const now = store.environment(environmentId);
    const reasons = staleReasons(now);
    // A build that has failed would fail again, and would hold up every delivery while it did.
    const isDue = now.wasCutOff || (now.status === 'active' && reasons.length > 0);
    if (!isDue) return now;
    if (reasons.length > 0) notify(`The snapshot is stale: ${reasons.join('; ')}.`);
    return beginBuild(context, now);
  });
  if (!isBuilding(record.status)) return false;
  notify(`Waiting for build ${record.build} of the environment.`);
  while (isBuilding(record.status)) {
    await store.streams.pause(logStream(record.id, record.build));
    signal.throwIfAborted();
    await recover(context);
    record = store.environment(environmentId);
  }
  return true;
}

function usableSnapshot(record: EnvironmentRecord, { notify }: Waiting): EnvironmentSnapshot {
  const { snapshot, repos, problem } = record;
  if (!snapshot || !haveSameSources(snapshot.repos, repos)) {
    throw new HamsterError(
      `The environment has no snapshot of its repos. ${problem ?? ''}`.trim(),
      {
        hint: 'Edit or reset it, then retry.',
      },
    );
  }
  if (problem) notify(`Using the last good snapshot, since the latest build failed: ${problem}`);
  return snapshot;
}
