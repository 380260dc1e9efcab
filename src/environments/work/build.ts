/** One build, from `pending` to its end. Only the latest has a say, and no failure costs a snapshot. */

import { describeError } from '../../platform/errors.ts';
import type { RepoAt } from '../backend.ts';
import { fetchRepos } from '../repos/mirror.ts';
import type { EnvironmentRecord, JobRecord, Snapshot } from '../store/records.ts';
import { logStream, newId } from '../store/store.ts';
import { maskOf } from '../variables/masking.ts';
import { BuildLog } from './build-log.ts';
import { CutOff } from './jobs.ts';
import { backendOf, type Site, variablesOf } from './site.ts';
import { sweepSnapshots } from './sweep.ts';
import { withTimeLimit } from './time-limit.ts';

export const KEPT_LOGS = 20;

type BuildJob = Pick<JobRecord, 'id' | 'environmentId' | 'stream'>;
type Outcome = { snapshot: Snapshot } | { error: unknown };

/** Saves the record as `pending`. Call it last in the transaction that read that record. */
export function beginBuild(site: Site, earlier: EnvironmentRecord): EnvironmentRecord {
  const { store, jobs } = site;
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
    const outcome = await runBuild(site, job, { record, log, signal }).then(
      (snapshot) => ({ snapshot }),
      (error) => ({ error }),
    );
    await endBuild(site, job, outcome, log);
  });
  return record;
}

function runBuild(
  site: Site,
  job: BuildJob,
  { record, log, ...given }: { record: EnvironmentRecord; log: BuildLog; signal: AbortSignal },
): Promise<Snapshot> {
  const { repos: defined, backend, image, revision } = record;
  const seconds = site.settings.environments.buildTimeout;
  const hint = 'The setting environments.buildTimeout allows more.';
  const limit = { subject: 'The build', seconds, hint };
  return withTimeLimit(limit, given.signal, async (signal, timeoutMs) => {
    changeIfLatest(site, job, { status: 'in_progress' });
    const variables = await variablesOf(site, record);
    log.mask = maskOf(variables);
    const repos = await fetchRepos(site.folders, defined, signal);
    for (const { name, commit } of repos) log.say(`${name} is at ${commit.slice(0, 7)}.\n`);

    const request = { id: job.id, repos, variables, image: image ?? undefined, signal, timeoutMs };
    const builder = await backendOf(site, backend);
    const address = await builder.build({ ...request, log: (...output) => log.add(...output) });
    site.store.snapshots.put({ id: job.id, backend, address });
    const made = { id: job.id, address, builtAt: Date.now(), commits: commitsOf(repos), drift: [] };
    return { repos: defined, backend, image, revision, ...made };
  });
}

export async function endBuild(
  site: Site,
  job: BuildJob,
  outcome: Outcome,
  log: BuildLog = new BuildLog(site.store.streams, job.stream),
): Promise<void> {
  const { database, environments, jobs, streams } = site.store;
  database.transaction(() => {
    if ('snapshot' in outcome) {
      log.end('The snapshot is ready.');
      changeIfLatest(site, job, { status: 'active', ...outcome });
    } else {
      const problem = log.mask.apply(describeError(outcome.error));
      const wasCutOff = outcome.error instanceof CutOff;
      log.end(problem);
      changeIfLatest(site, job, { status: 'needs_action', problem, wasCutOff });
    }
    if (!environments.find(job.environmentId)) streams.remove(job.stream);
    jobs.remove(job.id);
  });
  await sweepSnapshots(site);
}

function changeIfLatest({ store }: Site, job: BuildJob, change: Partial<EnvironmentRecord>): void {
  store.database.transaction(() => {
    const record = store.environments.find(job.environmentId);
    const isLatest = record && logStream(record.id, record.build) === job.stream;
    if (isLatest) store.saveEnvironment({ ...record, ...change });
  });
}

function commitsOf(repos: readonly RepoAt[]): Record<string, string> {
  return Object.fromEntries(repos.map(({ name, commit }) => [name, commit]));
}
