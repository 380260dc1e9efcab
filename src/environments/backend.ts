/**
 * The interface between environments and whatever holds their sandboxes. The store, mirrors, staleness,
 * branch names, time limits, queueing and the masking of logs and events are not a backend's job.
 */

import type { Folders } from '../config/folders.ts';
import type { BackendName } from '../config/sections/environments.ts';
import type { Settings } from '../config/settings.ts';
import type { ShipEvent, ShipReport } from '../workflows/ship/events.ts';
import type { Repo } from './api.ts';
import type { DeliveryOptions } from './inputs.ts';

/** A backend keeps nothing in memory that a later process would need. */
export interface Backend {
  /**
   * Checks each repo out and runs its `install` and `build`, with the network and the variables.
   * Resolves to the snapshot's address, such as an image's name. A rejection says what failed.
   */
  build(request: BuildRequest): Promise<string>;
  /**
   * Boots a fresh sandbox, ships the brief in it, and removes it. Once there is a branch, an abort
   * gives a report like any other end. The model's key and git's credentials stay outside.
   */
  deliver(request: DeliveryRequest): Promise<ShipReport>;
  /** Ends and removes whatever a dead process left of a build or a delivery. There may be nothing. */
  endSandbox(id: string): Promise<void>;
  /** It may be gone, or half built; then it has no address. No delivery is using it. */
  removeSnapshot(snapshot: { id: string; address?: string | undefined }): Promise<void>;
}

export interface BackendContext {
  settings: Settings;
  folders: Folders;
}

export interface RepoAt extends Repo {
  /** A bare repository on this machine that holds `commit`. It must never be mounted writable. */
  mirror: string;
  commit: string;
}

interface BackendJob {
  /** Lowercase letters and digits, so it can be part of any name. A build's is its snapshot's. */
  id: string;
  repos: RepoAt[];
  /** For commands, at run time. They must not be written to a disk or kept in an image. */
  variables: Record<string, string>;
  /** A cancel, a reset, or the time limit. */
  signal: AbortSignal;
  /** When `signal` will abort, for a backend that can enforce that without this process. */
  timeoutMs: number;
}

export interface BuildRequest extends BackendJob {
  /** The image to build on, if the environment names one. */
  image: string | undefined;
  /** Each stream is masked apart, since one may cut into a value in the other. */
  log(text: string, stream?: 'stdout' | 'stderr'): void;
}

export interface DeliveryRequest extends BackendJob {
  /** It has the same repos, at these earlier commits. */
  snapshot: { id: string; address: string; commits: Record<string, string> };
  /** Its plan is the `.hamster/` of this commit of that repo. */
  brief: { repo: string; commit: string; folder: string };
  /** The tasks that the repos' commits hold already, in a retry. */
  done: string[];
  options: DeliveryOptions;
  /**
   * How the work is handed back: in the mirror of each changed repo, this ref is set to the last
   * commit, which follows from the repo's `commit`. What is set early survives a crash. Work that
   * has not landed goes to `unlandedRefOf` its task. No commit may add a secret variable's value.
   */
  ref: string;
  emit(event: ShipEvent): void;
}

export type OpenBackend = (context: BackendContext) => Backend | Promise<Backend>;

export type Backends = Partial<Record<BackendName, () => Promise<OpenBackend>>>;
