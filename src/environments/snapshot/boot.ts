/**
 * A fresh sandbox on a snapshot, with nothing copied. The snapshot stands as a ship's frozen tree,
 * and all that was committed since is only a state of the drafts that lie over it.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Plan } from '../../briefs/brief.ts';
import type { Settings } from '../../config/settings.ts';
import { Project } from '../../draft/project.ts';
import { HamsterError, unlessMissing } from '../../platform/errors.ts';
import { findIdentity } from '../../platform/git.ts';
import { readStored } from '../../platform/stored-json.ts';
import { withVariables } from '../../sandbox/doors/doors.ts';
import type { Isolation } from '../../sandbox/sandbox-api.ts';
import { isSecretPath } from '../../sandbox/secrets.ts';
import type { Frozen } from '../../workflows/ship/frozen.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { DeliveryRequest, RepoAt } from '../backend.ts';
import { initRepository } from '../repos/git.ts';
import { checkOutPlan } from '../repos/plans.ts';
import type { SnapshotSite } from './build.ts';
import { checkCommands, describeSandbox, writeStarter } from './checks.ts';
import { chooseJail } from './jail.ts';
import {
  cacheVariables,
  composeCommit,
  manifestFile,
  manifestSchema,
  OWN_IDENTITY,
  rootOf,
} from './layout.ts';

/** These would name a committer, and leave the author unknown. */
const WITHOUT_COMMITTER = { GIT_COMMITTER_NAME: undefined, GIT_COMMITTER_EMAIL: undefined };

export interface Booted {
  /** Its project is a repository for the commits. Of the files, that holds only the plan. */
  setup: Setup;
  frozen: Frozen;
  plan: Plan;
  /** The commit that the branch begins at. */
  start: string;
  isolation: Isolation;
}

export async function boot(site: SnapshotSite, request: DeliveryRequest): Promise<Booted> {
  const { folders, snapshotFolder, scratch } = site;
  const { repos, brief } = request;
  const manifest = readStored(manifestFile(snapshotFolder), manifestSchema);
  if (!manifest) {
    throw new HamsterError(`The snapshot in ${snapshotFolder} is gone.`, {
      hint: '`hamster env reset` builds another.',
    });
  }
  const root = rootOf(snapshotFolder, repos);
  const project = Project.open(root, scratch).frozenAt(root);
  const isSecret = (path: string): boolean => isSecretPath(path, site.settings);
  const frozen = { ...manifest, untracked: [], project, isSecret, release: async () => {} };

  const [repository, scripts] = [join(scratch, 'repository'), join(scratch, 'scripts')];
  fs.mkdirSync(repository, { recursive: true });
  const starter = writeStarter(scripts, repos, site.settings.environments.runWait);
  const checks = checkCommands(repos, starter);
  const settings = settingsFor(site.settings, request, { root, checks, scripts });
  const notify = (text: string): void => request.emit({ type: 'notice', text, time: Date.now() });
  const { mirror } = repos.find(({ name }) => name === brief.repo) as RepoAt;
  const parts = [
    openRepository(repository, root, repos),
    checkOutPlan({ mirror, commit: brief.commit }, repository),
    chooseJail({ project, settings, folders }, notify),
  ] as const;
  // After a failure the caller removes the scratch folder, so none of them may still be writing.
  await Promise.allSettled(parts);
  const [start, plan, { isolation }] = await Promise.all(parts);

  const variables = Object.keys(request.variables);
  plan.methods.unshift(describeSandbox(repos, { checks, starter, variables }));
  const setup = {
    project: Project.open(repository, scratch),
    folders,
    // Named, so that a jail that stops working is an error and not a reason to go without.
    settings: { ...settings, runner: isolation.runner },
    startFolder: '',
    ownPaths: [],
    notices: [],
  };
  return { setup, frozen, plan, start, isolation };
}

function settingsFor(
  base: Settings,
  { options, variables }: DeliveryRequest,
  { root, checks, scripts }: { root: string; checks: string[] | undefined; scripts: string },
): Settings {
  const { jobs = base.ship.jobs, model: workerModel = base.ship.workerModel } = options;
  const settings: Settings = {
    ...base,
    mode: 'draft',
    maxCost: options.maxCost ?? base.maxCost,
    ship: { ...base.ship, jobs, workerModel },
    checks: { ...base.checks, commands: checks },
    reveal: fs.existsSync(scripts) ? [...base.reveal, scripts] : base.reveal,
  };
  return withVariables(settings, { secret: variables, plain: cacheVariables(root) });
}

/** It borrows all objects, from the mirrors and the snapshot. Returns the commit to begin at. */
async function openRepository(folder: string, root: string, repos: RepoAt[]): Promise<string> {
  await initRepository(folder);
  const lenders = [...repos.map(({ mirror }) => mirror), join(root, '.git')];
  const objects = lenders.map((lender) => `${join(lender, 'objects')}\n`);
  fs.writeFileSync(join(folder, '.git/objects/info/alternates'), objects.join(''));
  const cuts = lenders.map((each) => unlessMissing(() => fs.readFileSync(join(each, 'shallow'))));
  if (cuts.some(Boolean)) fs.writeFileSync(join(folder, '.git/shallow'), cuts.join(''));

  const [start, identity] = await Promise.all([
    composeCommit(folder, repos),
    findIdentity(folder, 'COMMITTER', WITHOUT_COMMITTER),
  ]);
  // A server's account often has no identity.
  if (!identity) {
    const { name, email } = OWN_IDENTITY;
    fs.appendFileSync(join(folder, '.git/config'), `[user]\nname = ${name}\nemail = ${email}\n`);
  }
  return start;
}
