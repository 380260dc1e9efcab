/** One stay of the guest in a container, from its start to the end of its one job. */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../../../../config/settings.ts';
import { type HamsterError, unlessMissing } from '../../../../platform/errors.ts';
import { findIdentity } from '../../../../platform/git.ts';
import type { BackendContext, RepoAt } from '../../../backend.ts';
import { Link, type Streams } from '../link/link.ts';
import { PREPARE, type Preparation, READY } from '../link/methods.ts';
import { GRACE_MS, OWN_PROGRAM, parcelOf } from './program.ts';

export interface HostContext extends BackendContext {
  /** The folder of the bundle that runs in containers. By default, the one that runs here. */
  program?: string;
}

/** A container that is running `guestCommand`. */
export interface Guest extends Streams {
  /** Why it went before its work was done. */
  explainLoss(facts: { wasReady: boolean }): HamsterError | Promise<HamsterError>;
}

interface Job {
  repos: RepoAt[];
  signal: AbortSignal;
  snapshot?: unknown;
}

/** The link is left open if all went well: the container ends with it. */
export async function visit<T>(
  { settings, program = OWN_PROGRAM }: HostContext,
  guest: Guest,
  job: Job,
  work: (link: Link) => Promise<T>,
): Promise<T> {
  const { repos, signal } = job;
  const link = new Link(guest);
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
    guest.output.write(await parcelOf(program));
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
