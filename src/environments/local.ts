/** The environments of this machine. Any number of processes may have them open at once. */

import type { Delivery, Environments, Page, Saved } from './api.ts';
import type { BackendContext, Backends } from './backend.ts';
import { BACKENDS } from './backends/list.ts';
import * as inputs from './inputs.ts';
import { readInput } from './inputs.ts';
import { deliveryOf, environmentOf } from './public-form.ts';
import { quote, Refusal } from './refusal.ts';
import { requirePlace } from './repos/name-repos.ts';
import { readBriefs, summarize } from './repos/plans.ts';
import { suggestCommands } from './repos/suggest-commands.ts';
import type { DeliveryRecord } from './store/records.ts';
import { CHANGES, eventStream, logStream, Store } from './store/store.ts';
import type { KeyContext } from './variables/key.ts';
import { KEPT_LOGS } from './work/build.ts';
import { diffOf } from './work/changes.ts';
import { create, type Defined, edit, remove, reset } from './work/define.ts';
import { Jobs } from './work/jobs.ts';
import { push } from './work/push-delivery.ts';
import { queueDelivery, queueRetry, withdrawRequest } from './work/queue-delivery.ts';
import { recover, untilEnded } from './work/recovery.ts';
import { FETCH_LIMIT, refresh } from './work/refresh.ts';
import type { Site } from './work/site.ts';
import { Slots } from './work/slots.ts';
import { withTimeLimit } from './work/time-limit.ts';

export interface LocalOptions extends BackendContext, Pick<KeyContext, 'key' | 'env'> {
  backends?: Backends;
}

const RECOVERY_MS = 1000;
const IN_ENVIRONMENT = "WHERE record ->> 'environmentId' = ?";
const NEWEST_FIRST = 'ORDER BY rowid DESC';

/** Builds and deliveries run in the process that asked for them, until they end or it closes. */
export async function openEnvironments(options: LocalOptions): Promise<Environments> {
  const store = new Store(options.folders);
  const slots = new Slots(options.settings.environments.deliveries);
  const site = { backends: BACKENDS, ...options, store, slots, jobs: new Jobs(store) };
  await recover(site);
  // Another process may die at any time. What cannot be recovered now is tried again.
  const watch = setInterval(() => recover(site).catch(() => {}), RECOVERY_MS).unref();
  return {
    ...environmentMethods(site),
    ...deliveryMethods(site),
    async readChanges(cursor = {}, signal) {
      const { after, waitMs } = readInput(inputs.cursorSchema, cursor);
      if (after === undefined) return { items: [], cursor: store.streams.end(), isLast: false };
      return read(site, CHANGES, { after, waitMs, signal });
    },
    async close() {
      clearInterval(watch);
      await site.jobs.close();
      store.database.close();
    },
  };
}

type Methods<Pattern extends string> = Pick<Environments, keyof Environments & Pattern>;

function environmentMethods(
  site: Site,
): Methods<`${string}Environment${string}` | 'readLog' | 'listBriefs' | 'suggestCommands'> {
  const { store, jobs } = site;
  const saved = ({ record, ...told }: Defined): Saved => ({
    environment: environmentOf(record),
    ...told,
  });
  return {
    listEnvironments: async () => store.environments.select().map(environmentOf),
    getEnvironment: async (name) => environmentOf(store.environmentNamed(name)),
    createEnvironment: async (input) =>
      saved(await create(site, readInput(inputs.newEnvironmentSchema, input))),
    async suggestCommands(input, signal) {
      const repo = readInput(inputs.repoAddressSchema, input);
      requirePlace(repo.source);
      const stopped = AbortSignal.any([jobs.closed, ...(signal ? [signal] : [])]);
      return withTimeLimit(FETCH_LIMIT, stopped, (limited) => suggestCommands(repo, limited));
    },
    async editEnvironment(name, input) {
      const change = readInput(inputs.environmentEditSchema, input);
      return saved(await edit(site, change.was.id ?? store.environmentNamed(name).id, change));
    },
    async refreshEnvironment(name) {
      const record = store.environmentNamed(name);
      await refresh(site, record, jobs.closed);
      return environmentOf(store.environment(record.id));
    },
    resetEnvironment: async (name) => environmentOf(await reset(site, name)),
    deleteEnvironment: (name) => remove(site, name),
    async readLog(name, cursor = {}, signal) {
      const { id, build: latest } = store.environmentNamed(name);
      const { build = latest, ...place } = readInput(inputs.logCursorSchema, cursor);
      if (build > latest || build <= latest - KEPT_LOGS) {
        const hint = `The latest is ${latest}, and ${KEPT_LOGS} logs are kept.`;
        throw new Refusal('not-found', `${quote(name)} has no log of build ${build}.`, hint);
      }
      return read(site, logStream(id, build), { ...place, signal });
    },
    async listBriefs(name) {
      const record = store.environmentNamed(name);
      const briefs = await readBriefs(await refresh(site, record, jobs.closed));
      const deliveries = store.deliveries.select(`${IN_ENVIRONMENT} ${NEWEST_FIRST}`, record.id);
      return briefs.map((brief) => summarize(brief, deliveries));
    },
  };
}

function deliveryMethods(
  site: Site,
): Methods<`${string}Deliver${string}` | 'deliver' | 'readEvents'> {
  const { store, jobs } = site;
  const shown = (record: DeliveryRecord): Delivery => deliveryOf(store, record);
  /** Resolves to whether it was live. */
  const stop = async (id: string): Promise<boolean> => {
    const asked = jobs.askToStop((job) => job.id === id, 'It was cancelled.');
    await untilEnded(site, asked);
    return asked.length > 0;
  };
  return {
    deliver: async (input) =>
      shown(await queueDelivery(site, readInput(inputs.newDeliverySchema, input))),
    async withdrawDelivery(input) {
      const id = withdrawRequest(site, readInput(inputs.withdrawalSchema, input));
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
      return read(site, eventStream(store.delivery(id).id), { ...place, signal });
    },
    async cancelDelivery(given) {
      const { id, status } = store.delivery(given);
      if (await stop(id)) return shown(store.delivery(id));
      throw new Refusal('conflict', `The delivery ${id} has ended: ${status}.`);
    },
    retryDelivery: async (id, input = {}) =>
      shown(await queueRetry(site, id, readInput(inputs.retrySchema, input))),
    diffDelivery: async (id) => diffOf(site, store.delivery(id)),
    pushDelivery: async (id, input = {}) =>
      shown(await push(site, store.delivery(id), readInput(inputs.pushSchema, input))),
  };
}

function read<Item>(
  { store, jobs }: Site,
  stream: string,
  place: { after?: number | undefined; waitMs: number; signal: AbortSignal | undefined },
): Promise<Page<Item>> {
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
