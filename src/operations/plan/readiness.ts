/** Whether a project is ready to ship a brief. It asks nothing, and changes no file of the user's. */

import { missingKey } from '../../agent/connect.ts';
import { describeEndpoint, findApiKey, needsKey } from '../../auth/api-key.ts';
import { isActionable } from '../../briefs/brief.ts';
import { allProblems, describeProblems } from '../../briefs/problems.ts';
import { readPlan } from '../../briefs/read-plan.ts';
import { lineOf } from '../../checks/check.ts';
import { discoverChecks } from '../../checks/discover.ts';
import { treeOf } from '../../checks/tree.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, findIdentity, resolveName } from '../../platform/git.ts';
import { count, listSome } from '../../platform/wording.ts';
import { choosePair } from '../../sandbox/isolation.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Finding, Outcome } from '../doctor/finding.ts';
import { examine } from '../doctor/finding.ts';
import { inProbeDraft } from '../doctor/probe-draft.ts';
import { FIRST_BRIEF, NO_BRIEFS } from './pick-brief.ts';

export const NO_REPOSITORY = 'This folder is not a git repository.';
export const NO_PLAN = 'There is no plan in .hamster/ yet.';

const PARTS = { key: findKey, jail: findJail, git: findGit, checks: findChecks, plan: findPlan };

export type Part = keyof typeof PARTS;

/** `failed` stops a ship; `warning` is something that it can go on without. */
export function checkReadiness(
  setup: Setup,
  parts: readonly Part[] = Object.keys(PARTS) as Part[],
): Promise<Finding[]> {
  return Promise.all(parts.map((part) => examine(part, () => PARTS[part](setup))));
}

/** Throws with every failure and its fix. Returns the warnings. */
export async function requireReadiness(setup: Setup, parts?: readonly Part[]): Promise<Finding[]> {
  const findings = await checkReadiness(setup, parts);
  const failed = findings.filter(({ status }) => status === 'failed');
  if (failed.length === 0) return findings.filter(({ status }) => status !== 'ok');
  throw new HamsterError(failed.map(({ detail }) => detail).join('\n'), {
    hint: failed.flatMap(({ fix }) => fix ?? []).join('\n'),
  });
}

async function findKey({ folders, settings }: Setup): Promise<Outcome> {
  const apiKey = (await findApiKey({ settings, folders }))?.key;
  const name = describeEndpoint(settings);
  if (apiKey) return { status: 'ok', detail: `found, for ${name}` };
  if (!needsKey(settings)) return { status: 'ok', detail: `none, as ${name} may need none` };
  const { hint } = await missingKey({ settings, folders });
  return { status: 'failed', detail: 'There is no API key yet.', fix: hint };
}

async function findJail(setup: Setup): Promise<Outcome> {
  const { isolation } = await inProbeDraft(setup.project.root, setup, (options) =>
    choosePair(options),
  );
  const { runner, view, isJail, notes } = isolation;
  if (isJail) return { status: 'ok', detail: `${runner}, in the ${view} view` };
  const fix = '`hamster doctor` shows what would give this system a jail.';
  return { status: 'warning', detail: notes.join('\n'), fix };
}

async function findGit({ project }: Setup): Promise<Outcome> {
  const failed = (detail: string, fix: string): Outcome => ({ status: 'failed', detail, fix });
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

function findChecks({ project, settings, startFolder }: Setup): Outcome {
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

function findPlan({ project }: Setup): Outcome {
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
