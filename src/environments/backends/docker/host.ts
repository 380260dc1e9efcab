/** Runs one build or delivery in a container, from the start of the guest program to its end. */

import fs from 'node:fs';
import { join } from 'node:path';
import { SharedLimits } from '../../../agent/limits.ts';
import { maskModel } from '../../../agent/masked-model.ts';
import { findApiKey } from '../../../auth/api-key.ts';
import { MAX_JOBS } from '../../../config/sections/workflows.ts';
import type { Settings } from '../../../config/settings.ts';
import { createModel } from '../../../model/create-model.ts';
import type { Model, ModelEvent } from '../../../model/model.ts';
import { HamsterError, unlessMissing } from '../../../platform/errors.ts';
import { findIdentity, isAncestor, resolveName } from '../../../platform/git.ts';
import type { ShipReport } from '../../../workflows/ship/events.ts';
import type { BackendContext, BuildRequest, DeliveryRequest, RepoAt } from '../../backend.ts';
import { git, unlandedRefOf } from '../../repos/mirror.ts';
import { maskOf } from '../../variables/masking.ts';
import { GRACE_MS, OWN_PROGRAM, packedProgramOf } from './guest-program.ts';
import { GuestLink, type LinkStreams } from './link.ts';
import { mirrorNamed, receivePacks, sendPack } from './packs.ts';
import {
  ADVANCE,
  BUILD,
  COMPLETE,
  CONTEXT_SIZE,
  DELIVER,
  EMIT,
  LOG,
  MODEL_EVENT,
  MODEL_ID,
  OUTPUT_LIMIT,
  PREPARE,
  PRICING,
  type Preparation,
  READY,
} from './protocol.ts';

export interface HostContext extends BackendContext {
  /** The folder of the bundle that runs in containers. By default, the one that runs here. */
  program?: string;
}

/** A container that is running `guestCommand`. */
export interface Guest extends LinkStreams {
  /** Why it went before its work was done. */
  explainLoss(facts: { wasReady: boolean }): HamsterError | Promise<HamsterError>;
}

interface GuestJob {
  repos: RepoAt[];
  signal: AbortSignal;
  snapshot?: unknown;
}

/** The link is left open if all went well: the container ends with it. */
async function runGuest<T>(
  { settings, program = OWN_PROGRAM }: HostContext,
  guest: Guest,
  job: GuestJob,
  work: (link: GuestLink) => Promise<T>,
): Promise<T> {
  const { repos, signal } = job;
  const link = new GuestLink(guest);
  let wasReady = false;
  let patience: NodeJS.Timeout | undefined;
  const giveUp = (): void => {
    patience = setTimeout(() => link.close(), wasReady ? GRACE_MS : 0);
  };
  signal.addEventListener('abort', giveUp);
  const ready = new Promise<boolean>((resolve) => {
    link.serve(READY, () => resolve(true));
    link.closed.addEventListener('abort', () => resolve(false));
    if (link.closed.aborted) resolve(false);
  });
  try {
    signal.throwIfAborted();
    guest.output.write(await packedProgramOf(program));
    wasReady = await ready;
    await link.call(PREPARE, await preparationOf(settings, repos, 'snapshot' in job), signal);
    return await work(link);
  } catch (error) {
    signal.throwIfAborted();
    throw link.breach ?? (link.closed.aborted ? await guest.explainLoss({ wasReady }) : error);
  } finally {
    signal.removeEventListener('abort', giveUp);
    clearTimeout(patience);
  }
}

async function preparationOf(
  settings: Settings,
  repos: RepoAt[],
  isBuilt: boolean,
): Promise<Preparation> {
  // These say how to work. Others could hold a key, or name paths and servers of this machine.
  const { maxSteps, maxCost, contextSize, maxOutputTokens, ship, checks, review } = settings;
  const { secrets, environments } = settings;
  return {
    settings: {
      ...{ maxSteps, maxCost, contextSize, maxOutputTokens, ship, checks, review },
      ...{ secrets, environments },
      view: { ...settings.view, kind: 'clone' },
      lsp: { ...settings.lsp, servers: [] },
    },
    isBuilt,
    repos: repos.map(({ name, mirror }) => ({
      name,
      shallow: unlessMissing(() => fs.readFileSync(join(mirror, 'shallow'), 'utf8')),
    })),
    identity: isBuilt ? await identityIn((repos[0] as RepoAt).mirror) : {},
  };
}

async function identityIn(mirror: string): Promise<Record<string, string>> {
  const { name, email } = (await findIdentity(mirror, 'COMMITTER')) ?? {};
  if (!name || !email) return {};
  return {
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  };
}

/** Afterwards the container's files are the snapshot. */
export function buildIn(context: HostContext, guest: Guest, request: BuildRequest): Promise<void> {
  const { signal, log, ...order } = request;
  return runGuest(context, guest, request, async (link) => {
    link.serve(LOG, ({ text, stream }) => log(text, stream));
    const tags: Record<string, string> = {};
    for (const repo of request.repos) {
      // Builds often take their version from `git describe`.
      const listing = ['for-each-ref', `--merged=${repo.commit}`, 'refs/tags'];
      const listed = await git(repo.mirror, [...listing, '--format=%(refname) %(objectname)']);
      const lines = listed.split('\n').filter(Boolean);
      tags[repo.name] = lines.map((line) => `create ${line}\n`).join('');
      await sendPack(link, repo, [repo.commit, ...lines.map((line) => line.replace(/.* /, ''))]);
    }
    await link.call(BUILD, { ...order, tags }, signal);
  });
}

// Hamster's side of a delivery in a container. The guest gets commits and a model, and may move its
// own refs.

const PACK_BYTES = 1024 ** 3;

export function deliverIn(
  context: HostContext,
  guest: Guest,
  request: DeliveryRequest,
): Promise<ShipReport> {
  const { signal, emit, ...order } = request;
  const { repos, snapshot, brief } = order;
  return runGuest(context, guest, request, async (link) => {
    for (const repo of repos) {
      const plan = repo.name === brief.repo ? [brief.commit] : [];
      await sendPack(link, repo, [repo.commit, ...plan, `^${snapshot.commits[repo.name]}`]);
    }
    link.serve(EMIT, emit);
    takeCommits(link, request);
    serveModels(link, context, request);
    const report = await link.call(DELIVER, order, signal);
    link.close();
    return report;
  });
}

export function takeCommits(
  link: GuestLink,
  { id, repos, ref }: Pick<DeliveryRequest, 'id' | 'repos' | 'ref'>,
): void {
  // Strict: each object is sound, and all that it names is there.
  receivePacks(link, repos, ['--strict', `--max-input-size=${PACK_BYTES}`]);
  link.serve(ADVANCE, async ({ repo, tip, task }) => {
    const { mirror, commit } = mirrorNamed(repos, repo);
    if (
      !(await resolveName(mirror, `${tip}^{commit}`)) ||
      !(await isAncestor(mirror, commit, tip))
    ) {
      throw new HamsterError(`${tip} does not follow from ${commit} in ${repo}.`);
    }
    await git(mirror, ['update-ref', task ? unlandedRefOf(id, task) : ref, `${tip}^{commit}`]);
  });
}

// The model's key never enters a container: Hamster makes each request for it. The limits are kept
// here as well as in the guest, since the repo's code could change the guest.

/** The cost limit stops new requests only, so it needs a bound on those under way. */
const MOST_AT_ONCE = 2 * MAX_JOBS;

export function serveModels(
  link: GuestLink,
  { settings, folders }: BackendContext,
  { options, variables }: Pick<DeliveryRequest, 'options' | 'variables'>,
): void {
  const allowance = new SharedLimits({ maxCost: options.maxCost ?? settings.maxCost });
  const mask = maskOf(variables);
  const workerModel = options.model ?? settings.ship.workerModel;
  const allowed = [workerModel, settings.ship.reviewerModel ?? workerModel];
  const models = new Map<string | undefined, Promise<Model>>();

  async function connect(id: string | undefined): Promise<Model> {
    const found = await findApiKey({ settings, folders });
    const chosen = { ...settings, model: id ?? settings.model };
    const model = createModel({ settings: chosen, folders, apiKey: found?.key });
    return allowance.meter(maskModel(model, () => mask));
  }

  function modelOf(id: string | undefined): Promise<Model> {
    if (!allowed.includes(id)) throw new HamsterError('This delivery may not use that model.');
    const model = models.get(id) ?? connect(id);
    models.set(id, model);
    return model;
  }

  let underWay = 0;
  link.serve(MODEL_ID, async ({ model }) => (await modelOf(model)).id);
  link.serve(CONTEXT_SIZE, async ({ model }, signal) => (await modelOf(model)).contextSize(signal));
  link.serve(OUTPUT_LIMIT, async ({ model }, signal) => (await modelOf(model)).outputLimit(signal));
  link.serve(PRICING, async ({ model }, signal) => (await modelOf(model)).pricing(signal));
  link.serve(COMPLETE, async ({ model: id, serial, ...request }, signal) => {
    const model = await modelOf(id);
    if (underWay >= MOST_AT_ONCE) {
      throw new HamsterError(`A delivery may have ${MOST_AT_ONCE} model requests under way.`);
    }
    const onEvent = (event: ModelEvent): void => link.tell(MODEL_EVENT, { serial, event });
    underWay += 1;
    const reply = await model.complete({ ...request, signal, onEvent }).finally(() => underWay--);
    return { reply, id: model.id };
  });
}
