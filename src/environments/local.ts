/** The environments of this machine. Any number of processes may have them open at once. */

import { linkToOpen } from '../workflows/pull-request.ts';
import type { Delivery, Environment, Environments, FeedPage, SavedEnvironment } from './api.ts';
import type { BackendContext, Backends } from './backend.ts';
import { BACKENDS } from './backends/list.ts';
import * as inputs from './inputs.ts';
import { readInput } from './inputs.ts';
import { quote, Refusal } from './refusal.ts';
import { readBriefs, summarize } from './repos/plans.ts';
import { suggestCommands } from './repos/suggest-commands.ts';
import { staleReasons } from './staleness.ts';
import type { DeliveryRecord, EnvironmentRecord, StoredBranch } from './store/records.ts';
import { CHANGES, eventStream, logStream, Store } from './store/store.ts';
import type { KeyContext } from './variables/encryption.ts';
import { diffOf, push, refOf } from './work/branches.ts';
import { KEPT_LOGS } from './work/build.ts';
import type { WorkContext } from './work/context.ts';
import { create, edit, remove, requirePlace, reset, type SavedRecord } from './work/define.ts';
import { ConcurrencyLimit, Jobs, withTimeLimit } from './work/jobs.ts';
import { queueDelivery, queueRetry, withdrawRequest } from './work/queue-delivery.ts';
import { recover, untilEnded } from './work/recovery.ts';
import { FETCH_LIMIT, refresh } from './work/refresh.ts';

export interface LocalOptions extends BackendContext, Pick<KeyContext, 'key' | 'env'> {
  backends?: Backends;
}

const RECOVERY_MS = 1000;
const IN_ENVIRONMENT = "WHERE record ->> 'environmentId' = ?";
const NEWEST_FIRST = 'ORDER BY rowid DESC';

/** Builds and deliveries run in the process that asked for them, until they end or it closes. */
export async function openEnvironments(options: LocalOptions): Promise<Environments> {
  const store = new Store(options.folders);
  const deliveryLimit = new ConcurrencyLimit(options.settings.environments.deliveries);
  const context = { backends: BACKENDS, ...options, store, deliveryLimit, jobs: new Jobs(store) };
  await recover(context);
  // Another process may die at any time. What cannot be recovered now is tried again.
  const watch = setInterval(() => recover(context).catch(() => {}), RECOVERY_MS).unref();
  return {
    ...environmentMethods(context),
    ...deliveryMethods(context),
    async readChanges(cursor = {}, signal) {
      const { after, waitMs } = readInput(inputs.cursorSchema, cursor);
      if (after === undefined) return { items: [], cursor: store.streams.end(), isLast: false };
      return read(context, CHANGES, { after, waitMs, signal });
    },
    async close() {
      clearInterval(watch);
      await context.jobs.close();
      store.database.close();
    },
  };
}

type Methods<Pattern extends string> = Pick<Environments, keyof Environments & Pattern>;

function environmentMethods(
  context: WorkContext,
): Methods<`${string}Environment${string}` | 'readLog' | 'listBriefs' | 'suggestCommands'> {
  const { store, jobs } = context;
  const saved = ({ record, ...told }: SavedRecord): SavedEnvironment => ({
    environment: environmentOf(record),
    ...told,
  });
  return {
    listEnvironments: async () => store.environments.select().map(environmentOf),
    getEnvironment: async (name) => environmentOf(store.environmentNamed(name)),
    createEnvironment: async (input) =>
      saved(await create(context, readInput(inputs.newEnvironmentSchema, input))),
    async suggestCommands(input, signal) {
      const repo = readInput(inputs.repoAddressSchema, input);
      requirePlace(repo.source);
      const stopped = AbortSignal.any([jobs.closed, ...(signal ? [signal] : [])]);
      return withTimeLimit(FETCH_LIMIT, stopped, (limited) => suggestCommands(repo, limited));
    },
    async editEnvironment(name, input) {
      const change = readInput(inputs.environmentEditSchema, input);
      return saved(await edit(context, change.was.id ?? store.environmentNamed(name).id, change));
    },
    async refreshEnvironment(name) {
      const record = store.environmentNamed(name);
      await refresh(context, record, jobs.closed);
      return environmentOf(store.environment(record.id));
    },
    resetEnvironment: async (name) => environmentOf(await reset(context, name)),
    deleteEnvironment: (name) => remove(context, name),
    async readLog(name, cursor = {}, signal) {
      const { id, build: latest } = store.environmentNamed(name);
      const { build = latest, ...place } = readInput(inputs.logCursorSchema, cursor);
      if (build > latest || build <= latest - KEPT_LOGS) {
        const hint = `The latest is ${latest}, and ${KEPT_LOGS} logs are kept.`;
        throw new Refusal('not-found', `${quote(name)} has no log of build ${build}.`, hint);
      }
      return read(context, logStream(id, build), { ...place, signal });
    },
    async listBriefs(name) {
      const record = store.environmentNamed(name);
      const briefs = await readBriefs(await refresh(context, record, jobs.closed));
      const deliveries = store.deliveries.select(`${IN_ENVIRONMENT} ${NEWEST_FIRST}`, record.id);
      return briefs.map((brief) => summarize(brief, deliveries));
    },
  };
}

function deliveryMethods(
  context: WorkContext,
): Methods<`${string}Deliver${string}` | 'deliver' | 'readEvents'> {
  const { store, jobs } = context;
  const shown = (record: DeliveryRecord): Delivery => deliveryOf(store, record);
  /** Resolves to whether it was live. */
  const stop = async (id: string): Promise<boolean> => {
    const asked = jobs.askToStop((job) => job.id === id, 'It was cancelled.');
    await untilEnded(context, asked);
    return asked.length > 0;
  };
  return {
    deliver: async (input) =>
      shown(await queueDelivery(context, readInput(inputs.newDeliverySchema, input))),
    async withdrawDelivery(input) {
      const id = withdrawRequest(context, readInput(inputs.withdrawalSchema, input));
      if (!id) return { delivery: null };
      await stop(id);
      return { delivery: shown(store.delivery(id)) };
    },
    async listDeliveries(filter = {}) {
      const { environment, limit } = readInput(inputs.deliveryFilterSchema, filter);
      const newest = `${NEWEST_FIRST} LIMIT ?`;
      if (environment === undefined) return store.deliveries.select(newest, limit).map(shown);
      const { id } = store.environmentNamed(environment);
      return store.deliveries.select(`${IN_ENVIRONMENT} ${newest}`, id, limit).map(shown);
    },
    getDelivery: async (id) => shown(store.delivery(id)),
    async readEvents(id, cursor = {}, signal) {
      const place = readInput(inputs.cursorSchema, cursor);
      return read(context, eventStream(store.delivery(id).id), { ...place, signal });
    },
    async cancelDelivery(given) {
      const { id, status } = store.delivery(given);
      if (await stop(id)) return shown(store.delivery(id));
      throw new Refusal('conflict', `The delivery ${id} has ended: ${status}.`);
    },
    retryDelivery: async (id, input = {}) =>
      shown(await queueRetry(context, id, readInput(inputs.retrySchema, input))),
    diffDelivery: async (id) => diffOf(context, store.delivery(id)),
    pushDelivery: async (id, input = {}) =>
      shown(await push(context, store.delivery(id), readInput(inputs.pushSchema, input))),
  };
}

function read<Item>(
  { store, jobs }: WorkContext,
  stream: string,
  place: { after?: number | undefined; waitMs: number; signal: AbortSignal | undefined },
): Promise<FeedPage<Item>> {
  const { after = 0, waitMs, signal } = place;
  const isOpen = (): boolean => {
    jobs.closed.throwIfAborted();
    signal?.throwIfAborted();
    return (
      stream === CHANGES || store.jobs.select("WHERE record ->> 'stream' = ?", stream).length > 0
    );
  };
  return store.streams.read(stream, { after, waitMs, isOpen });
}

// Records as the API gives them out.

function environmentOf(record: EnvironmentRecord): Environment {
  const { name, status, build, problem, snapshot, repos, backend, image, createdAt } = record;
  const reasons = staleReasons(record);
  return {
    id: record.id,
    revision: record.revision,
    name,
    status,
    build,
    problem,
    stale: reasons.length > 0,
    staleReasons: reasons,
    snapshot: snapshot && { id: snapshot.id, builtAt: snapshot.builtAt, commits: snapshot.commits },
    repos,
    variables: record.variables.map((variable) => variable.name),
    backend,
    image,
    createdAt,
  };
}

function deliveryOf(store: Store, record: DeliveryRecord): Delivery {
  const { environmentId, briefFolder, branchName, repos, ...delivery } = record;
  const retriedAs = store.retryOf(record.id)?.id ?? null;
  const branches = record.branches.map((branch) => {
    const source = repos.find(({ name }) => name === branch.repo)?.source ?? '';
    return {
      ...branch,
      ref: retriedAs ? fixedRefOf(store, record, branch) : `refs/heads/${branch.name}`,
      takesPullRequests: linkToOpen(source, branch.name, undefined) !== undefined,
    };
  });
  const environmentExists = store.environments.has(environmentId);
  return { unlanded: [], ...delivery, branches, retriedAs, environmentExists };
}

/** A retry moves the branch on. The ref of the delivery that made the last commit stays there. */
function fixedRefOf(store: Store, record: DeliveryRecord, branch: StoredBranch): string {
  const inherited = record.repos.find(({ name }) => name === branch.repo)?.landed;
  if (!record.retryOf || inherited !== branch.tip) return refOf(record.id);
  return fixedRefOf(store, store.delivery(record.retryOf), branch);
}
