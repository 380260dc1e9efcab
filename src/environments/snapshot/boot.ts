/**
 * A fresh sandbox on a snapshot, with nothing copied. The snapshot stands as a ship's frozen tree,
 * and all that was committed since is only a state of the drafts that lie over it.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Plan, PlanDocument } from '../../briefs/brief.ts';
import type { Settings } from '../../config/settings.ts';
import { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError, unlessMissing } from '../../platform/errors.ts';
import { findIdentity } from '../../platform/git.ts';
import { isSecretPath } from '../../platform/secrets/names.ts';
import { quoteWord } from '../../platform/shell-words.ts';
import { readStored } from '../../platform/stored-json.ts';
import { listSome } from '../../platform/wording.ts';
import { type Isolation, withVariables } from '../../sandbox/index.ts';
import type { FrozenCopy } from '../../workflows/ship/frozen-copy.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Repo } from '../api.ts';
import type { DeliveryRequest, RepoAt } from '../backend.ts';
import { initRepository } from '../repos/mirror.ts';
import { checkOutPlan } from '../repos/plans.ts';
import { chooseJail, type SnapshotFolders } from './build.ts';
import {
  cacheVariables,
  composeCommit,
  folderOf,
  manifestFile,
  manifestSchema,
  OWN_IDENTITY,
  rootOf,
  scriptOf,
} from './layout.ts';

/** These would name a committer, and leave the author unknown. */
const WITHOUT_COMMITTER = { GIT_COMMITTER_NAME: undefined, GIT_COMMITTER_EMAIL: undefined };

export interface Booted {
  /** Its project is a repository for the commits. Of the files, that holds only the plan. */
  setup: Setup;
  frozen: FrozenCopy;
  plan: Plan;
  /** The commit that the branch begins at. */
  start: string;
  isolation: Isolation;
}

export async function boot(site: SnapshotFolders, request: DeliveryRequest): Promise<Booted> {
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

// An environment's commands, as the checks of a delivery.

/**
 * Starts a command, and waits until it listens on one more port than there was, has failed, or has
 * had its time. Where the ports cannot be seen, it gets two seconds.
 */
const START = `hamster_ports() { cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -c ':0000 0A '; }
hamster_start() {
  ports=$(hamster_ports); tenths=$(($3 * 10))
  [ -r /proc/net/tcp ] || tenths=20
  (cd "./$1" && eval "$2") </dev/null &
  job=$!
  while [ "$tenths" -gt 0 ] && [ "$(hamster_ports)" -le "$ports" ]; do
    if [ -n "$job" ] && ! kill -0 "$job" 2>/dev/null; then
      wait "$job" || { echo "The run command exited with $?: $2" >&2; return 1; }
      job=
    fi
    sleep 0.1; tenths=$((tenths - 1))
  done
}`;

/**
 * Each check has its own network and its own version of the code, so the `run` commands start
 * afresh inside each. Writes the script that does that. Returns the line that runs it, if any.
 */
function writeStarter(
  folder: string,
  repos: readonly Repo[],
  waitSeconds: number,
): string | undefined {
  const starts = repos.flatMap((repo) => {
    const words = repo.run && [folderOf(repo, repos), scriptOf(repo.run), `${waitSeconds}`];
    return words ? [`hamster_start ${words.map(quoteWord).join(' ')}`] : [];
  });
  if (starts.length === 0) return undefined;
  const script = join(folder, 'run.sh');
  replaceFile(script, `${START}\n${starts.join(' &&\n')}\n`);
  return `. ${quoteWord(script)}`;
}

/**
 * The builds come first, or tests would run what the snapshot built from older code. Undefined
 * where no repo has a test command: the checks that Hamster finds then serve.
 */
function checkCommands(repos: readonly Repo[], starter?: string): string[] | undefined {
  if (!repos.some(({ test }) => test)) return undefined;
  const linesOf = (kind: 'build' | 'test', first: string[]): string[] =>
    repos.flatMap((repo) => {
      const [folder, command] = [folderOf(repo, repos), repo[kind]];
      if (!command) return [];
      const steps = [...first, ...(folder ? [`cd ${folder}`] : [])];
      return [[...steps.map((step) => `${step} || exit`), scriptOf(command)].join('; ')];
    });
  return [...linesOf('build', []), ...linesOf('test', starter ? [starter] : [])];
}

/** What workers are told of where they are. It joins the team's methods. */
function describeSandbox(
  repos: readonly Repo[],
  facts: { checks: string[] | undefined; starter: string | undefined; variables: string[] },
): PlanDocument {
  const { checks, starter, variables } = facts;
  const folders = repos.map(({ name }) => `${name}/`).join(', ');
  const lines = [
    'Dependencies are installed. Build output may be older than the code, until it is built again.',
    repos.length > 1 &&
      `The project is several repos side by side: ${folders}. Change any of them, and put no file outside them. Each may have an AGENTS.md.`,
    starter && `A command that begins with \`${starter};\` has the app up for as long as it runs.`,
    checks && `The checks are:\n${checks.map((line) => `- ${line}`).join('\n')}`,
    variables.length > 0 &&
      `Commands get these variables, whose values you are not shown: ${listSome(variables, 50)}. Never write a value into a file. Where a file or an output has the same text as a value, you see [masked NAME] in its place, so patch around that.`,
  ];
  const body = lines.filter(Boolean).join('\n');
  return { path: '', title: 'This environment', body, entityId: undefined };
}
