/** One delivery, from the queue to its backend. */

import { describeError, HamsterError } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import type { Mask } from '../../sandbox/doors/mask.ts';
import type { Report, ShipEvent } from '../../workflows/ship/events.ts';
import type { DeliveryRequest, RepoAt } from '../backend.ts';
import { haveSameSources } from '../staleness.ts';
import type { DeliveryRecord, EnvironmentRecord, JobRecord, Snapshot } from '../store/records.ts';
import { eventStream } from '../store/store.ts';
import { maskData, maskOf } from '../variables/masking.ts';
import { findBranches, refOf, tasksOn } from './branches.ts';
import { findCommitted } from './changes.ts';
import { endDelivery, type Outcome } from './end-delivery.ts';
import { awaitBuild, usableSnapshot, type Waiting } from './ready-snapshot.ts';
import { refresh } from './refresh.ts';
import { backendOf, type Site, variablesOf } from './site.ts';
import { withTimeLimit } from './time-limit.ts';

interface Ground {
  environment: EnvironmentRecord;
  snapshot: Snapshot;
  /** At their latest commits. */
  latest: RepoAt[];
}

/** `fetched` are the repos as they were when it was queued. */
export async function runDelivery(
  site: Site,
  record: DeliveryRecord,
  { fetched, signal }: { fetched: RepoAt[]; signal: AbortSignal },
): Promise<void> {
  const { store, slots } = site;
  const { id, environmentId } = record;
  const notify = (text: string): void =>
    store.streams.append(eventStream(id), { type: 'notice', text, time: Date.now() });
  const waiting = { environmentId, signal, notify };
  const hasWaited = slots.isFull;
  const work = async (): Promise<Outcome> => {
    const fetchRepos = (): Promise<RepoAt[]> =>
      refresh(site, store.environment(environmentId), signal);
    const known = hasWaited ? await fetchRepos() : fetched;
    const latest = (await awaitBuild(site, waiting)) ? await fetchRepos() : known;
    return ship(site, record, takeSnapshot(site, record, latest, waiting), signal);
  };
  const outcome = await slots
    .use(signal, work)
    .catch((error) => ({ error: signal.aborted ? signal.reason : error }));
  await endDelivery(site, id, outcome);
}

/** Once its job names the snapshot, no sweep removes that. */
function takeSnapshot(
  { store }: Site,
  record: DeliveryRecord,
  latest: RepoAt[],
  waiting: Waiting,
): Ground {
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
  site: Site,
  record: DeliveryRecord,
  ground: Ground,
  stopping: AbortSignal,
): Promise<Outcome> {
  const variables = await variablesOf(site, ground.environment);
  const mask = maskOf(variables);
  const named = (report: Report): Report => ({ ...report, branch: record.branchName });
  const emit = (event: ShipEvent): void => {
    const own = {
      ...event,
      ...(event.type === 'start' && { branch: record.branchName }),
      ...(event.type === 'report' && { report: named(event.report) }),
    };
    site.store.streams.append(eventStream(record.id), maskData(mask, own));
  };

  const seconds = site.settings.environments.deliveryTimeout;
  const hint = 'The setting environments.deliveryTimeout allows more.';
  const limit = { subject: 'The delivery', seconds, hint };
  const order = { ...(await orderOf(site, record, ground)), variables, emit };
  const backend = await backendOf(site, ground.snapshot.backend);
  return withTimeLimit(limit, stopping, async (signal, timeoutMs) => {
    const report = maskData(mask, named(await backend.deliver({ ...order, signal, timeoutMs })));
    const leaked = await findCommitted(site, site.store.delivery(record.id), variables);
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
async function orderOf(
  site: Site,
  record: DeliveryRecord,
  { environment, snapshot, latest }: Ground,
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
    done: await doneBefore(site, record),
    options,
    ref: refOf(id),
  };
}

/** A task that reached only some of its repos has unlanded work in the others, and is not done. */
async function doneBefore(site: Site, record: DeliveryRecord): Promise<string[]> {
  if (!record.retryOf) return [];
  const { unlanded = [] } = site.store.delivery(record.retryOf);
  const landed = await tasksOn(await findBranches(site, record), record);
  return [...landed].filter((id) => !unlanded.some(({ task }) => task === id));
}
