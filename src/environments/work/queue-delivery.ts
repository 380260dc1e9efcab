/** Accepts a delivery, or a retry of one. */

import type * as z from 'zod';
import { branchNameOf } from '../../workflows/ship/branch.ts';
import { isLive } from '../api.ts';
import type { RepoAt } from '../backend.ts';
import {
  type newDeliverySchema,
  optionsFor,
  type retrySchema,
  type Withdrawal,
} from '../inputs.ts';
import { quote, Refusal } from '../refusal.ts';
import { pickBrief, type RepoBrief, readBriefs } from '../repos/plans.ts';
import { haveSameSources } from '../staleness.ts';
import type { DeliveryRecord, EnvironmentRecord } from '../store/records.ts';
import { eventStream, newId } from '../store/store.ts';
import type { WorkContext } from './context.ts';
import { refresh } from './refresh.ts';
import { runDelivery } from './run-delivery.ts';

type QueueRequest = Pick<DeliveryRecord, 'options' | 'by'> & {
  brief: RepoBrief;
  fetched: RepoAt[];
};

export async function queueDelivery(
  context: WorkContext,
  input: z.output<typeof newDeliverySchema>,
): Promise<DeliveryRecord> {
  const { store } = context;
  const { environment: name, brief: typed, repo, by = null, requestId, ...options } = input;
  const request = requestId && requestKeyOf({ requestId, by });
  const asked = JSON.stringify(input);
  const repeated = findRepeated(context, request, asked);
  if (repeated) return repeated;
  const environment = store.environmentNamed(name);
  const queued = { options, by, ...(await findBrief(context, environment, typed, repo)) };
  return store.database.transaction(() => {
    // The same request may have come again, or been withdrawn, while the repos were fetched.
    const overtaking = findRepeated(context, request, asked);
    if (overtaking) return overtaking;
    const record = newRecord(context, environment, queued);
    if (request) store.requests.put({ id: request, delivery: record.id, asked });
    return begin(context, record, queued);
  });
}

/** The id of the delivery that the request has begun. If there is none, it never begins one. */
export function withdrawRequest({ store }: WorkContext, input: Withdrawal): string | null {
  const id = requestKeyOf(input);
  return store.database.transaction(() => {
    const request = store.requests.find(id) ?? { id, delivery: null };
    store.requests.put(request);
    return request.delivery;
  });
}

function requestKeyOf({ by, requestId }: { by?: string | null; requestId: string }): string {
  return JSON.stringify([by ?? null, requestId]);
}

function findRepeated(
  { store }: WorkContext,
  key: string | undefined,
  asked: string,
): DeliveryRecord | undefined {
  const request = key ? store.requests.find(key) : undefined;
  if (!request) return undefined;
  if (!request.delivery)
    throw new Refusal('conflict', 'That delivery was cancelled before it began.');
  const record = store.delivery(request.delivery);
  if (request.asked === asked) return record;
  const message = `${quote(record.brief.title)} has begun already, as it was first asked for.`;
  throw new Refusal('conflict', message, 'Stop that delivery before you ask for something else.');
}

export async function queueRetry(
  context: WorkContext,
  id: string,
  input: z.output<typeof retrySchema>,
): Promise<DeliveryRecord> {
  const { store } = context;
  const earlier = retryable(context, id);
  const environment = store.environment(earlier.environmentId);
  const found = await findBrief(context, environment, earlier.briefFolder, earlier.brief.repo);
  const queued = { options: optionsFor(earlier.options, input), by: input.by ?? null, ...found };
  return store.database.transaction(() => {
    retryable(context, id);
    const fresh = { ...newRecord(context, environment, queued), retryOf: earlier.id };
    if (earlier.branches.length === 0) return begin(context, fresh, queued);
    if (!haveSameSources(earlier.repos, environment.repos)) {
      const message = "The environment's repos have changed since, so its branch cannot go on.";
      throw new Refusal('conflict', message, 'Deliver the brief again.');
    }
    const repos = earlier.repos.map((repo) => {
      const branch = earlier.branches.find((each) => each.repo === repo.name);
      return { ...repo, base: branch?.base, landed: branch?.tip };
    });
    return begin(context, { ...fresh, repos, branchName: earlier.branchName }, queued);
  });
}

function retryable({ store }: WorkContext, id: string): DeliveryRecord {
  const record = store.delivery(id);
  if (isLive(record.status) || record.status === 'shipped') {
    const message = `The delivery ${record.id} is ${record.status}, so there is nothing to retry.`;
    throw new Refusal('conflict', message);
  }
  const later = store.retryOf(record.id);
  if (!later) return record;
  const message = `The delivery ${record.id} has been retried already, as ${later.id}.`;
  throw new Refusal('conflict', message, 'Follow or retry that one.');
}

async function findBrief(
  context: WorkContext,
  environment: EnvironmentRecord,
  typed: string,
  repo: string | undefined,
): Promise<Pick<QueueRequest, 'brief' | 'fetched'>> {
  const { name, status, snapshot, problem, wasCutOff } = environment;
  if (status === 'needs_action' && !snapshot && !wasCutOff) {
    const message = `${quote(name)} has never been built: ${problem}`;
    throw new Refusal('conflict', message, 'Edit or reset it first.');
  }
  const fetched = await refresh(context, environment, context.jobs.closed);
  const searched = fetched.filter((each) => repo === undefined || each.name === repo);
  if (searched.length === 0) throw new Refusal('invalid', `${quote(name)} has no repo ${repo}.`);
  return { fetched, brief: pickBrief(await readBriefs(searched), typed) };
}

function newRecord(
  context: WorkContext,
  environment: EnvironmentRecord,
  queued: QueueRequest,
): DeliveryRecord {
  const { options, by, brief } = queued;
  const id = newId();
  const usual = branchNameOf(brief);
  const sources = new Set(environment.repos.map(({ source }) => source));
  const isTaken = context.store.deliveries
    .select("WHERE record ->> 'branchName' = ?", usual)
    .filter(({ status, branches }) => isLive(status) || branches.length > 0)
    .some(({ repos }) => repos.some(({ source }) => sources.has(source)));
  return {
    id,
    environment: environment.name,
    environmentId: environment.id,
    brief: { repo: brief.repo, slug: brief.slug, title: brief.title },
    briefFolder: brief.folder,
    branchName: isTaken ? `${usual}-${id}` : usual,
    repos: environment.repos.map(({ name, source, branch }) => ({ name, source, branch })),
    status: 'queued',
    problem: null,
    options,
    by,
    retryOf: null,
    branches: [],
    report: null,
    createdAt: Date.now(),
    endedAt: null,
  };
}

function begin(
  context: WorkContext,
  record: DeliveryRecord,
  { fetched }: QueueRequest,
): DeliveryRecord {
  const { id, environmentId } = record;
  const { backend } = context.store.environment(environmentId);
  context.store.saveDelivery(record);
  const job = { id, kind: 'delivery', environmentId, backend, stream: eventStream(id) } as const;
  context.jobs.start(job, (signal) => runDelivery(context, record, { fetched, signal }));
  return record;
}
