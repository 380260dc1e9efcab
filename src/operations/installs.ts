/** Brings the project's dependencies in line with what was applied. */

import type { Install } from '../checks/installs.ts';
import type { Project } from '../draft/project.ts';
import { HamsterError } from '../platform/errors.ts';
import { listSome } from '../platform/wording.ts';
import { askYesOrNo, type Dialogue } from './dialogue.ts';

function describeInstall(install: Install): string {
  return `${install.reason}. Run ${nameOf(install)} to update your dependencies.`;
}

/** Asks about each install, and runs those that get a yes. */
export async function offerInstalls(
  project: Project,
  installs: readonly Install[],
  dialogue: Dialogue,
): Promise<void> {
  for (const install of installs) {
    const question = `${install.reason}. Run ${nameOf(install)}, in your real project and outside any jail?`;
    if (await askYesOrNo(dialogue, question)) await runAndTell(project, install, dialogue);
    else dialogue.say(describeInstall(install));
  }
}

/** What becomes of the installs that an apply needs. */
export type InstallChoice = 'name' | 'offer' | 'run';

/** With `run`, one that fails is an error, since the project needs it. */
export async function seeToInstalls(
  project: Project,
  installs: readonly Install[],
  choice: InstallChoice,
  dialogue: Dialogue,
): Promise<void> {
  if (choice === 'offer') return offerInstalls(project, installs, dialogue);
  if (choice === 'name')
    return installs.forEach((install) => void dialogue.say(describeInstall(install)));
  for (const [index, install] of installs.entries()) {
    if (await runAndTell(project, install, dialogue)) continue;
    const left = installs.slice(index).map(nameOf).join(', then ');
    throw new HamsterError('The changes are applied, but their dependencies are not installed.', {
      hint: `Run ${left}, or take the changes back with \`hamster undo\`.`,
    });
  }
}

async function runAndTell(
  project: Project,
  install: Install,
  { say, signal }: Dialogue,
): Promise<boolean> {
  const { runInstall } = await import('../workspace/installs.ts');
  say(`Running \`${install.command}\`…`);
  const { code, output } = await runInstall(project, install, signal);
  const failure = signal.aborted ? 'was stopped' : `failed with exit ${code}`;
  say(`${output}\n\`${install.command}\` ${code === 0 ? 'is done' : failure}.`.trimStart());
  return code === 0;
}

function nameOf({ command, folder }: Install): string {
  return `\`${command}\`${folder === '' ? '' : ` in ${listSome([folder])}`}`;
}
