/** The records of environments and deliveries. No status changes without an entry in the feed. */

import { randomBytes } from 'node:crypto';
import type { Folders } from '../../config/folders.ts';
import type { DeliveryEvent, FeedChange } from '../api.ts';
import { quote, Refusal } from '../refusal.ts';
import { staleReasons } from '../staleness.ts';
import { Database, RecordTable } from './database.ts';
import { Feeds } from './feeds.ts';
import {
  type DeliveryRecord,
  type EnvironmentRecord,
  type JobRecord,
  MIGRATIONS,
  type RequestRecord,
  type SnapshotRecord,
} from './records.ts';

export const CHANGES = 'changes';

export const logStream = (environmentId: string, build: number): string =>
  `build ${environmentId} ${build}`;

export const eventStream = (deliveryId: string): string => `delivery ${deliveryId}`;

export const newId = (): string => randomBytes(5).toString('hex');

export class Store {
  readonly database: Database;
  readonly streams: Feeds;
  readonly environments: RecordTable<EnvironmentRecord>;
  readonly deliveries: RecordTable<DeliveryRecord>;
  readonly requests: RecordTable<RequestRecord>;
  readonly snapshots: RecordTable<SnapshotRecord>;
  readonly jobs: RecordTable<JobRecord>;

  constructor(folders: Folders) {
    const database = new Database(folders);
    database.migrate('environments', MIGRATIONS);
    this.database = database;
    this.streams = new Feeds(database);
    this.environments = new RecordTable(database, 'environments');
    this.deliveries = new RecordTable(database, 'deliveries');
    this.requests = new RecordTable(database, 'requests');
    this.snapshots = new RecordTable(database, 'snapshots');
    this.jobs = new RecordTable(database, 'jobs');
  }

  findNamed(name: string): EnvironmentRecord | undefined {
    const fold = (text: string): string => text.trim().normalize().toLowerCase();
    return this.environments.select().find((each) => fold(each.name) === fold(name));
  }

  environmentNamed(name: string): EnvironmentRecord {
    const found = this.findNamed(name);
    if (found) return found;
    const message = `There is no environment named ${quote(name)}.`;
    throw new Refusal('not-found', message, '`hamster env list` shows them all.');
  }

  environment(id: string): EnvironmentRecord {
    const found = this.environments.find(id);
    if (!found) throw new Refusal('not-found', 'The environment has been deleted.');
    return found;
  }

  delivery(id: string): DeliveryRecord {
    const found = this.deliveries.find(id.trim().toLowerCase());
    if (found) return found;
    const message = `There is no delivery ${quote(id)}.`;
    throw new Refusal('not-found', message, '`hamster deliveries` lists them.');
  }

  retryOf(id: string): DeliveryRecord | undefined {
    return this.deliveries.select("WHERE record ->> 'retryOf' = ?", id)[0];
  }

  /** Call it in the transaction that read the record. So too the next two. */
  saveEnvironment(record: EnvironmentRecord): EnvironmentRecord {
    const { id, name, status } = record;
    const earlier = this.environments.find(id);
    this.environments.put(record);
    if (earlier && earlier.name !== name) {
      this.noteGone(earlier);
      const deliveries = this.deliveries.select("WHERE record ->> 'environmentId' = ?", id);
      for (const delivery of deliveries) this.saveDelivery(delivery);
    }
    this.note({ type: 'environment', name, status, stale: staleReasons(record).length > 0 });
    return record;
  }

  removeEnvironment(record: EnvironmentRecord): void {
    this.environments.remove(record.id);
    for (let build = 1; build <= record.build; build++) {
      this.streams.remove(logStream(record.id, build));
    }
    this.noteGone(record);
  }

  /** Under its environment's present name: a former one may have passed to another. */
  saveDelivery(given: DeliveryRecord): DeliveryRecord {
    const environment = this.environments.find(given.environmentId)?.name ?? given.environment;
    const record = { ...given, environment };
    const { id, status, problem } = record;
    const event: DeliveryEvent = { type: 'status', status, problem, time: Date.now() };
    if (this.deliveries.find(id)?.status !== status) this.streams.append(eventStream(id), event);
    this.deliveries.put(record);
    this.note({ type: 'delivery', id, environment, status });
    return record;
  }

  private noteGone({ name }: EnvironmentRecord): void {
    this.note({ type: 'environment', name, status: 'deleted', stale: false });
  }

  private note(change: FeedChange): void {
    this.streams.append(CHANGES, change);
  }
}
