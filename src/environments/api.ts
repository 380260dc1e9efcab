/**
 * All that can be done to environments and deliveries, on this machine or through a team server.
 * Whatever goes in or comes out is plain JSON, and none of it holds the value of a variable, but
 * for a paste on its way in. Times are in milliseconds since 1970.
 */

import type { BackendName } from '../config/sections/environments.ts';
import type { PullRequest } from '../workflows/pull-request.ts';
import type { ShipEvent, ShipReport } from '../workflows/ship/events.ts';
import type {
  Cursor,
  DeliveryFilter,
  DeliveryOptions,
  EnvironmentEdit,
  LogCursor,
  NewDelivery,
  NewEnvironment,
  RepoAddress,
  RetryInput,
  Withdrawal,
} from './inputs.ts';

/** Each method checks its own input, and rejects with a `Refusal` what it cannot accept. */
export interface Environments {
  listEnvironments(): Promise<Environment[]>;
  getEnvironment(name: string): Promise<Environment>;
  /** Saves it as `pending` and begins its build, which `readLog` follows. */
  createEnvironment(input: NewEnvironment): Promise<SavedEnvironment>;
  /** Fetches a repo that is not saved yet, and says which commands its files call for. */
  suggestCommands(repo: RepoAddress, signal?: AbortSignal): Promise<SuggestedCommands>;
  /** Live deliveries go on, with the snapshot and the variables that they began with. */
  editEnvironment(name: string, edit: EnvironmentEdit): Promise<SavedEnvironment>;
  /** Fetches its repos, and marks the snapshot stale if a lockfile has changed. */
  refreshEnvironment(name: string): Promise<Environment>;
  /** Ends its live deliveries, goes back to `pending` and begins a build. */
  resetEnvironment(name: string): Promise<Environment>;
  /** Ends its live deliveries. Its past ones stay listed, and keep their branches. */
  deleteEnvironment(name: string): Promise<void>;
  /** A build's output, from its start unless a cursor is given. */
  readLog(name: string, cursor?: LogCursor, signal?: AbortSignal): Promise<FeedPage<LogEntry>>;
  /** The briefs in the latest commits of its repos. */
  listBriefs(name: string): Promise<BriefSummary[]>;

  /** Resolves once the delivery is `queued`. It waits for a build, if one is due or under way. */
  deliver(input: NewDelivery): Promise<Delivery>;
  /** Stops the delivery that a request began, or keeps it from beginning. Null if it had not. */
  withdrawDelivery(input: Withdrawal): Promise<{ delivery: Delivery | null }>;
  /** The newest first. */
  listDeliveries(filter?: DeliveryFilter): Promise<Delivery[]>;
  getDelivery(id: string): Promise<Delivery>;
  /** From the first, unless a cursor is given. `nextBoard` folds the ship's into a board. */
  readEvents(id: string, cursor?: Cursor, signal?: AbortSignal): Promise<FeedPage<DeliveryEvent>>;
  /** Resolves once it has ended. Tasks that had landed keep their branch, and the others get one. */
  cancelDelivery(id: string): Promise<Delivery>;
  /** A new delivery, which goes on from the branches of one that ended without shipping. */
  retryDelivery(id: string, input?: RetryInput): Promise<Delivery>;
  diffDelivery(id: string): Promise<RepoDiff[]>;
  /** Pushes each branch to its repo's source, with the credentials of the holding machine. */
  pushDelivery(id: string, input?: { pullRequest?: boolean }): Promise<Delivery>;

  /**
   * Every change of an environment or of a delivery's status, by any process. With no cursor it
   * gives no items and the present cursor: take that first, then list, then follow.
   */
  readChanges(cursor?: Cursor, signal?: AbortSignal): Promise<FeedPage<FeedChange>>;
  /** Stops the builds and deliveries that run in this process, and lets go of all else. */
  close(): Promise<void>;
}

/** Reading on from each page's `cursor` gives every item once, in order. */
export interface FeedPage<Item> {
  items: Item[];
  cursor: number;
  /** Whether nothing will ever follow this page. */
  isLast: boolean;
}

export type EnvironmentStatus = 'pending' | 'in_progress' | 'active' | 'needs_action';

export interface Repo {
  name: string;
  source: string;
  branch?: string | undefined;
  install?: string | undefined;
  build?: string | undefined;
  test?: string | undefined;
  run?: string | undefined;
}

export type SuggestedCommands = Pick<Repo, 'install' | 'build' | 'test'>;

export interface Environment {
  /** It stays through a rename. */
  id: string;
  name: string;
  /** That of its latest build. */
  status: EnvironmentStatus;
  /** The number of that build, for `readLog`. */
  build: number;
  /** Why it needs action. */
  problem: string | null;
  /** Whether the snapshot is behind a change, and which: `package-lock.json changed in api`. */
  stale: boolean;
  staleReasons: string[];
  /** The last good one, with its commit of each repo. */
  snapshot: { id: string; builtAt: number; commits: Record<string, string> } | null;
  repos: Repo[];
  /** Their names. */
  variables: string[];
  /** Counts the changes to the variables. */
  revision: number;
  backend: BackendName;
  image: string | null;
  createdAt: number;
}

export interface SavedEnvironment {
  environment: Environment;
  /** The keys that were found in the paste. */
  keys: string[];
  /** What an edit changed, each as a clause: `removed the test command of api`. */
  changes: string[];
  /** To show to the user, such as a line of the paste that was skipped. */
  notices: string[];
}

/** A piece of output, not always a whole line. It may hold a terminal's escapes. */
export interface LogEntry {
  time: number;
  text: string;
}

export interface BriefSummary {
  repo: string;
  slug: string;
  title: string;
  tasks: { done: number; total: number };
  /** Why it cannot be delivered, as a clause. Null if it can. */
  obstacle: string | null;
  /** Its delivery into this environment that is under way, or else the last one that shipped. */
  delivery: Pick<Delivery, 'id' | 'status' | 'by' | 'createdAt'> | null;
}

/** `blocked` is a task's; `failed` is all else that went wrong, the death of its process too. */
export type DeliveryStatus = 'queued' | 'running' | 'shipped' | 'blocked' | 'failed' | 'cancelled';

export interface Delivery {
  id: string;
  environment: string;
  brief: { repo: string; slug: string; title: string };
  status: DeliveryStatus;
  /** Why it did not ship. */
  problem: string | null;
  options: DeliveryOptions;
  by: string | null;
  retryOf: string | null;
  /** The delivery that went on from this one, and now has its branches. */
  retriedAs: string | null;
  environmentExists: boolean;
  /** One for each repo that it changed, once it has ended. */
  branches: DeliveredBranch[];
  /** Likewise, for each task that was begun and did not land. */
  unlanded: UnlandedWork[];
  report: ShipReport | null;
  createdAt: number;
  endedAt: number | null;
}

export interface DeliveredBranch {
  repo: string;
  name: string;
  base: string;
  tip: string;
  /** What to give `git fetch`: the path of a bare repository, where a server puts a URL. */
  mirror: string;
  /** The mirror's ref that holds `tip`. It is the branch, until a retry moves that on. */
  ref: string;
  /** False if the repo's source is a folder. */
  takesPullRequests: boolean;
  pushed: Pick<PullRequest, 'status' | 'url' | 'problem'> | null;
}

/** One commit, which no check has passed, on the `base` that the task was done on. */
export interface UnlandedWork
  extends Pick<DeliveredBranch, 'repo' | 'name' | 'base' | 'tip' | 'mirror'> {
  task: string;
}

export interface RepoDiff {
  repo: string;
  branch: string;
  /** As `git diff` prints it, with the values of variables masked. */
  patch: string;
  isCut: boolean;
}

/** The last event of a delivery is always a `status` that is not live. */
export type DeliveryEvent =
  ShipEvent | { type: 'status'; status: DeliveryStatus; problem: string | null; time: number };

export type FeedChange =
  | { type: 'environment'; name: string; status: EnvironmentStatus | 'deleted'; stale: boolean }
  | { type: 'delivery'; id: string; environment: string; status: DeliveryStatus }
  /** On a server: a member or a sign-in has changed. */
  | { type: 'access' };

export function isLive(status: DeliveryStatus): boolean {
  return status === 'queued' || status === 'running';
}

export function isBuilding(status: EnvironmentStatus): boolean {
  return status === 'pending' || status === 'in_progress';
}

export function canRetry({ status, retriedAs, environmentExists }: Delivery): boolean {
  return !isLive(status) && status !== 'shipped' && !retriedAs && environmentExists;
}

/** Whether it shipped work that no check has vouched for. */
export function isUnverified({ status, report }: Pick<Delivery, 'status' | 'report'>): boolean {
  return status === 'shipped' && (report?.validation?.status ?? 'unverified') === 'unverified';
}

/** What to give `git fetch` after the mirror, to get the work as a branch of its name. */
export function refspecOf(branch: DeliveredBranch | UnlandedWork): string {
  const { name } = branch;
  return `${'ref' in branch ? branch.ref.replace(/^refs\/heads\//, '') : name}:${name}`;
}
