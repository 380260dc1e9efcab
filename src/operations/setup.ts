/** Whether a project is ready to ship a brief, and the fixes that Hamster can make itself. */

import { missingKey } from '../agent/connect.ts';
import { describeEndpoint, findApiKey, needsKey } from '../auth/api-key.ts';
import { allProblems, describeProblems, isActionable } from '../briefs/brief.ts';
import { readPlan } from '../briefs/read-plan.ts';
import { initPlan } from '../briefs/write/init-plan.ts';
import { lineOf } from '../checks/check.ts';
import { discoverChecks } from '../checks/discover.ts';
import { treeOf } from '../checks/tree.ts';
import { saveProjectSetting } from '../config/save-settings.ts';
import { describeError, HamsterError } from '../platform/errors.ts';
import { askGit, findIdentity, resolveName } from '../platform/git.ts';
import { count, listSome } from '../platform/wording.ts';
import { chooseIsolation } from '../sandbox/index.ts';
import { isTooBroad, type Setup } from '../workspace/setup.ts';
import { FIRST_BRIEF, NO_BRIEFS } from './briefs.ts';
import { askYesOrNo, type Dialogue } from './dialogue.ts';
import {
  type Diagnosis,
  describeDiagnoses,
  examine,
  inProbeDraft,
  type UnnamedDiagnosis,
} from './doctor/diagnosis.ts';
import { guideToKey } from './first-run.ts';

const NO_REPOSITORY = 'This folder is not a git repository.';
const NO_PLAN = 'There is no plan in .hamster/ yet.';

const PARTS = { key: findKey, jail: findJail, git: findGit, checks: findChecks, plan: findPlan };

export type ReadinessPart = keyof typeof PARTS;

/** It changes nothing. `failed` stops a ship; `warning` is something that it can go on without. */
export function checkReadiness(
  setup: Setup,
  parts: readonly ReadinessPart[] = Object.keys(PARTS) as ReadinessPart[],
): Promise<Diagnosis[]> {
  return Promise.all(parts.map((part) => examine(part, () => PARTS[part](setup))));
}

/** Throws with every failure and its fix. Returns the warnings. */
export async function requireReadiness(
  setup: Setup,
  parts?: readonly ReadinessPart[],
): Promise<Diagnosis[]> {
  const findings = await checkReadiness(setup, parts);
  const failed = findings.filter(({ status }) => status === 'failed');
  if (failed.length === 0) return findings.filter(({ status }) => status !== 'ok');
  throw new HamsterError(failed.map(({ detail }) => detail).join('\n'), {
    hint: failed.flatMap(({ fix }) => fix ?? []).join('\n'),
  });
}

async function findKey({ folders, settings }: Setup): Promise<UnnamedDiagnosis> {
  const apiKey = (await findApiKey({ settings, folders }))?.key;
  const name = describeEndpoint(settings);
  if (apiKey) return { status: 'ok', detail: `found, for ${name}` };
  if (!needsKey(settings)) return { status: 'ok', detail: `none, as ${name} may need none` };
  const { hint } = await missingKey({ settings, folders });
  return { status: 'failed', detail: 'There is no API key yet.', fix: hint };
}

async function findJail(setup: Setup): Promise<UnnamedDiagnosis> {
  const { isolation } = await inProbeDraft(setup.project.root, setup, (options) =>
    chooseIsolation(options),
  );
  const { runner, view, isJail, notes } = isolation;
  if (isJail) return { status: 'ok', detail: `${runner}, in the ${view} view` };
  const fix = '`hamster doctor` shows what would give this system a jail.';
  return { status: 'warning', detail: notes.join('\n'), fix };
}

async function findGit({ project }: Setup): Promise<UnnamedDiagnosis> {
  const failed = (detail: string, fix: string): UnnamedDiagnosis => ({
    status: 'failed',
    detail,
    fix,
  });
  // Without git, the advice to run `git init` would be of no use.
  await askGit(project.root, ['--version']);
  if (!project.stat('.git')) {
    return failed(NO_REPOSITORY, 'Run `git init`, and make a first commit.');
  }
  if (!(await resolveName(project.root, 'HEAD'))) {
    return failed('This repository has no commits yet.', 'Make a first commit with `git commit`.');
  }
  const args = ['symbolic-ref', '--short', '--quiet', 'HEAD'];
  const branch = (await askGit(project.root, args, { answers: [1] })).toString().trim();
  if (!branch) {
    return failed(
      'HEAD is detached.',
      'Check out a branch, or make one with `git switch -c NAME`.',
    );
  }
  if (!(await findIdentity(project.root, 'AUTHOR'))) {
    const fix = 'Set user.name and user.email with `git config --global`.';
    return failed('Git does not know who you are, so it cannot commit.', fix);
  }
  return { status: 'ok', detail: `on ${branch}` };
}

function findChecks({ project, settings, startFolder }: Setup): UnnamedDiagnosis {
  const tree = treeOf(project, new Map());
  const { commands } = settings.checks;
  const checks = discoverChecks({ before: tree, after: tree, changed: [], startFolder, commands });
  if (checks.length > 0) return { status: 'ok', detail: listSome(checks.map(lineOf)) };
  return {
    status: 'warning',
    detail: 'No checks were found here, so work may go unverified.',
    fix: 'Name your test command in the setting checks.commands.',
  };
}

function findPlan({ project }: Setup): UnnamedDiagnosis {
  const plan = readPlan(project.root);
  const problems = allProblems(plan);
  if (problems.length > 0) {
    return { status: 'failed', detail: describeProblems(problems), fix: 'Edit the files named.' };
  }
  if (!plan.account) {
    const fix = 'Run `hamster init`.';
    return { status: 'warning', detail: NO_PLAN, fix };
  }
  if (plan.briefs.length === 0) return { status: 'warning', detail: NO_BRIEFS, fix: FIRST_BRIEF };
  const ready = plan.briefs.filter(isActionable).length;
  return { status: 'ok', detail: `${count(plan.briefs.length, 'brief')}, ${ready} ready to ship` };
}

export interface SetUpRequest {
  setup: Setup;
  dialogue: Dialogue;
  /** Agrees to the fixes that need nothing typed. */
  yes?: boolean | undefined;
  /** Reads the settings and the key again, after a fix. */
  reload(): Promise<Setup>;
}

/** Reports on readiness, then offers each fix. Returns the findings as they stand at the end. */
export async function setUp(request: SetUpRequest): Promise<Diagnosis[]> {
  const { setup, dialogue, reload } = request;
  const findings = await checkReadiness(setup);
  dialogue.say(describeDiagnoses(findings));

  let hasChanged = false;
  for (const finding of findings.filter(({ status }) => status !== 'ok')) {
    try {
      hasChanged = (await offerFix(finding, request)) || hasChanged;
    } catch (error) {
      if (!(error instanceof HamsterError)) throw error;
      dialogue.say(describeError(error));
    }
    dialogue.signal.throwIfAborted();
  }
  if (!hasChanged) return findings;
  const now = await checkReadiness(await reload());
  dialogue.say(`\n${describeDiagnoses(now)}`);
  return now;
}

/** Whether anything was changed. */
async function offerFix({ name, detail }: Diagnosis, request: SetUpRequest): Promise<boolean> {
  const { setup, dialogue, yes } = request;
  const { project } = setup;
  if (name === 'key') {
    return (
      !yes && (await askYesOrNo(dialogue, 'Set up a model now?')) && guideToKey(setup, dialogue)
    );
  }
  if (isTooBroad(project.root)) return false;
  if (name === 'checks') return !yes && askForCheck(request);

  const agrees = async (question: string): Promise<boolean> =>
    yes || askYesOrNo(dialogue, question);
  if (detail === NO_REPOSITORY && (await agrees(`Run \`git init\` in ${project.root}?`))) {
    await askGit(project.root, ['init', '--quiet']);
    return true;
  }
  if (detail === NO_PLAN && (await agrees('Make .hamster/ for the plan?'))) {
    await initPlan(project);
    return true;
  }
  return false;
}

async function askForCheck({ setup, dialogue }: SetUpRequest): Promise<boolean> {
  const command = (await dialogue.ask('Which command tests this project? (Enter skips)'))?.trim();
  if (!command) return false;
  saveProjectSetting(setup.folders, setup.project.root, 'checks.commands', [command]);
  return true;
}
