/** Reports on readiness, then offers each fix that Hamster can make itself. */

import { initPlan } from '../../briefs/write/init-plan.ts';
import { saveProjectSetting } from '../../config/save-settings.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { askGit } from '../../platform/git.ts';
import type { Setup } from '../../workspace/setup.ts';
import { isTooBroad } from '../../workspace/setup.ts';
import { guideToKey } from '../account/guide-to-key.ts';
import type { Dialogue } from '../dialogue.ts';
import { askYesOrNo } from '../dialogue.ts';
import type { Finding } from '../doctor/finding.ts';
import { describeFindings } from '../doctor/finding.ts';
import { checkReadiness, NO_PLAN, NO_REPOSITORY } from './readiness.ts';

export interface SetUpRequest {
  setup: Setup;
  dialogue: Dialogue;
  /** Agrees to the fixes that need nothing typed. */
  yes?: boolean | undefined;
  /** Reads the settings and the key again, after a fix. */
  reload(): Promise<Setup>;
}

/** Returns the findings as they stand at the end. */
export async function setUp(request: SetUpRequest): Promise<Finding[]> {
  const { setup, dialogue, reload } = request;
  const findings = await checkReadiness(setup);
  dialogue.say(describeFindings(findings));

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
  dialogue.say(`\n${describeFindings(now)}`);
  return now;
}

/** Whether anything was changed. */
async function offerFix({ name, detail }: Finding, request: SetUpRequest): Promise<boolean> {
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
