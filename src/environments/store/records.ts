/** What the database holds. A change to any of these needs a migration. */

import type { BackendName } from '../../config/sections/environments.ts';
import type { DeliveredBranch, Delivery, EnvironmentStatus, Repo } from '../api.ts';
import type { SealedVariable } from '../variables/encryption.ts';

export const MIGRATIONS = [
  `CREATE TABLE environments (id TEXT PRIMARY KEY, record TEXT NOT NULL);
   CREATE TABLE deliveries (id TEXT PRIMARY KEY, record TEXT NOT NULL);
   CREATE TABLE snapshots (id TEXT PRIMARY KEY, record TEXT NOT NULL);
   CREATE TABLE jobs (id TEXT PRIMARY KEY, record TEXT NOT NULL);
   CREATE TABLE entries (
     place INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL, item TEXT NOT NULL);
   CREATE INDEX entries_by_stream ON entries (stream, place);`,
  `CREATE TABLE requests (id TEXT PRIMARY KEY, record TEXT NOT NULL);
   CREATE INDEX deliveries_by_origin ON deliveries (record ->> 'retryOf');`,
];

/** All that a snapshot is built from, but for the commits. */
export interface BuildInputs {
  repos: Repo[];
  backend: BackendName;
  image: string | null;
  /** Counts the changes to the variables. */
  revision: number;
}

export interface EnvironmentSnapshot extends BuildInputs {
  id: string;
  address: string;
  builtAt: number;
  commits: Record<string, string>;
  /** What the last fetch found changed since, each as a clause. */
  drift: string[];
}

export interface EnvironmentRecord extends BuildInputs {
  id: string;
  name: string;
  variables: SealedVariable[];
  status: EnvironmentStatus;
  build: number;
  problem: string | null;
  /** Whether the latest build was stopped, so that the next may well succeed. */
  wasCutOff: boolean;
  snapshot: EnvironmentSnapshot | null;
  createdAt: number;
}

export type StoredBranch = Omit<DeliveredBranch, 'ref' | 'takesPullRequests'>;

export interface DeliveryRecord
  extends Omit<Delivery, 'branches' | 'unlanded' | 'retriedAs' | 'environmentExists'> {
  branches: StoredBranch[];
  /** Absent until it has ended. */
  unlanded?: Delivery['unlanded'];
  environmentId: string;
  briefFolder: string;
  branchName: string;
  repos: DeliveryRepo[];
}

export interface DeliveryRepo extends Pick<Repo, 'name' | 'source' | 'branch'> {
  /** Where its branch begins. Unknown until the sandbox boots. */
  base?: string | undefined;
  /** What an earlier delivery landed on that branch. */
  landed?: string | undefined;
}

/** What became of a request to deliver, by its sender and their name for it. */
export interface RequestRecord {
  id: string;
  /** Null if the request was withdrawn before it had begun one. */
  delivery: string | null;
  /** What it asked for, as JSON. */
  asked?: string;
}

/** Every snapshot that takes up room, from before its build begins until it has been removed. */
export interface SnapshotRecord {
  id: string;
  backend: BackendName;
  address?: string;
}

/** A build or a delivery that has not ended. */
export interface JobRecord {
  id: string;
  kind: 'build' | 'delivery';
  environmentId: string;
  /** Where its log or its events go. */
  stream: string;
  /** The process that runs it. */
  owner: string;
  backend: BackendName;
  /** The one that it builds or runs on. */
  snapshot?: string;
  /** Why it has been asked to stop. */
  stop?: string;
}
