/** One build, from `pending` to its end. Only the latest sets the status, and a failed one keeps the last good snapshot. */

import { describeError } from '../../platform/errors.ts';
import { Mask } from '../../platform/secrets/mask.ts';
import { formatSize } from '../../platform/wording.ts';
import type { LogEntry } from '../api.ts';
import type { RepoAt } from '../backend.ts';
import { LIMITS } from '../inputs.ts';
import { fetchRepos } from '../repos/mirror.ts';
import type { Feeds } from '../store/feeds.ts';
import type { EnvironmentRecord, EnvironmentSnapshot, JobRecord } from '../store/records.ts';
import { logStream, newId } from '../store/store.ts';
import { maskOf } from '../variables/masking.ts';
import { backendOf, variablesOf, type WorkContext } from './context.ts';
import { CutOff, withTimeLimit } from './jobs.ts';

export const KEPT_LOGS = 20;

type BuildJob = Pick<JobRecord, 'id' | 'environmentId' | 'stream'>;
type BuildOutcome = { snapshot: EnvironmentSnapshot } | { error: unknown };

/** Saves the record as `pending`. Call it last in the transaction that read that record. */
export function beginBuild(context: WorkContext, earlier: EnvironmentRecord): EnvironmentRecord {
  const { store, jobs } = context;
  const { id: environmentId, backend } = earlier;
  jobs.askToStop(
    (job) => job.kind === 'build' && job.environmentId === environmentId,
    'A newer build has taken its place.',
  );
  const build = earlier.build + 1;
  const fresh = { build, status: 'pending', problem: null, wasCutOff: false } as const;
  const record = store.saveEnvironment({ ...earlier, ...fresh });
  store.streams.remove(logStream(environmentId, build - KEPT_LOGS));

  const id = newId();
  const job = { id, environmentId, stream: logStream(environmentId, build) };
  store.snapshots.put({ id, backend });
  jobs.start({ ...job, kind: 'build', backend, snapshot: id }, async (signal) => {
    const log = new BuildLog(store.streams, job.stream);
    const outcome = await runBuild(context, job, { record, log, signal }).then(
      (snapshot) => ({ snapshot }),
      (error) => ({ error }),
    );
    await endBuild(context, job, outcome, log);
  });
  return record;
}

function runBuild(
  context: WorkContext,
  job: BuildJob,
  { record, log, ...given }: { record: EnvironmentRecord; log: BuildLog; signal: AbortSignal },
): Promise<EnvironmentSnapshot> {
  const { repos: defined, backend, image, revision } = record;
  const seconds = context.settings.environments.buildTimeout;
  const hint = 'The setting environments.buildTimeout allows more.';
  const limit = { subject: 'The build', seconds, hint };
  return withTimeLimit(limit, given.signal, async (signal, timeoutMs) => {
    changeIfLatest(context, job, { status: 'in_progress' });
    const variables = await variablesOf(context, record);
    log.mask = maskOf(variables);
    const repos = await fetchRepos(context.folders, defined, signal);
    for (const { name, commit } of repos) log.say(`${name} is at ${commit.slice(0, 7)}.\n`);

    const request = { id: job.id, repos, variables, image: image ?? undefined, signal, timeoutMs };
    const builder = await backendOf(context, backend);
    const address = await builder.build({ ...request, log: (...output) => log.add(...output) });
    context.store.snapshots.put({ id: job.id, backend, address });
    const made = { id: job.id, address, builtAt: Date.now(), commits: commitsOf(repos), drift: [] };
    return { repos: defined, backend, image, revision, ...made };
  });
}

export async function endBuild(
  context: WorkContext,
  job: BuildJob,
  outcome: BuildOutcome,
  log: BuildLog = new BuildLog(context.store.streams, job.stream),
): Promise<void> {
  const { database, environments, jobs, streams } = context.store;
  database.transaction(() => {
    if ('snapshot' in outcome) {
      log.end('The snapshot is ready.');
      changeIfLatest(context, job, { status: 'active', ...outcome });
    } else {
      const problem = log.mask.apply(describeError(outcome.error));
      const wasCutOff = outcome.error instanceof CutOff;
      log.end(problem);
      changeIfLatest(context, job, { status: 'needs_action', problem, wasCutOff });
    }
    if (!environments.find(job.environmentId)) streams.remove(job.stream);
    jobs.remove(job.id);
  });
  await sweepSnapshots(context);
}

function changeIfLatest(
  { store }: WorkContext,
  job: BuildJob,
  change: Partial<EnvironmentRecord>,
): void {
  store.database.transaction(() => {
    const record = store.environments.find(job.environmentId);
    const isLatest = record && logStream(record.id, record.build) === job.stream;
    if (isLatest) store.saveEnvironment({ ...record, ...change });
  });
}

function commitsOf(repos: readonly RepoAt[]): Record<string, string> {
  return Object.fromEntries(repos.map(({ name, commit }) => [name, commit]));
}

/** Past the limit, this much of the end is still kept: a failure's cause is there. */
const TAIL_LENGTH = 16_000;

/** A build's output, masked before any of it is stored. */
class BuildLog {
  mask = new Mask([]);
  private readonly streams: Feeds;
  private readonly stream: string;
  /** By source, text that may turn out to be the start of a value. */
  private readonly held = new Map<string, string>();
  private room = LIMITS.textBytes;
  private tail = '';

  constructor(streams: Feeds, stream: string) {
    this.streams = streams;
    this.stream = stream;
  }

  add(piece: string, source = 'stdout'): void {
    const text = (this.held.get(source) ?? '') + piece;
    const end = this.mask.safeLength(text);
    this.held.set(source, text.slice(end));
    this.keep(this.mask.apply(text.slice(0, end)));
  }

  /** Text that is whole, and comes between commands. */
  say(text: string): void {
    for (const rest of [...this.held.values(), text]) this.keep(this.mask.apply(rest));
    this.held.clear();
  }

  end(lastWords: string): void {
    this.say(`\n${lastWords}\n`);
    if (this.tail) this.store(this.tail);
  }

  private keep(text: string): void {
    if (this.room <= 0) {
      this.tail = (this.tail + text).slice(-TAIL_LENGTH);
    } else if (text !== '') {
      this.store(text);
      this.room -= Buffer.byteLength(text);
      const limit = formatSize(LIMITS.textBytes);
      if (this.room <= 0) this.store(`\n[Past ${limit}, only the end of the log is kept.]\n`);
    }
  }

  private store(text: string): void {
    this.streams.append(this.stream, { time: Date.now(), text } satisfies LogEntry);
  }
}

/**
 * Removes the snapshots that no environment or job uses. None can come into use again, since a
 * delivery takes its environment's in one transaction. One that cannot be removed now is tried at the next sweep.
 */
export async function sweepSnapshots(context: WorkContext): Promise<void> {
  const { database, environments, jobs, snapshots } = context.store;
  const idle = database.transaction(() => {
    const current = environments.select().map(({ snapshot }) => snapshot?.id);
    const named = new Set([...current, ...jobs.select().map(({ snapshot }) => snapshot)]);
    return snapshots.select().filter(({ id }) => !named.has(id));
  });
  await Promise.allSettled(
    idle.map(async (snapshot) => {
      await (await backendOf(context, snapshot.backend)).removeSnapshot(snapshot);
      snapshots.remove(snapshot.id);
    }),
  );
}
