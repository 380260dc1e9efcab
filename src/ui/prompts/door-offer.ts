/** After a command has failed for want of something that the jail hides, offers to open it. */

import { readPrivateSettings } from '../../config/private-settings.ts';
import { saveProjectSetting } from '../../config/save-settings.ts';
import { type ClosedDoor, takeDoors } from '../../sandbox/doors/closed-doors.ts';
import { describeDoors, locate } from '../../sandbox/doors/doors.ts';
import { statIfAllowed } from '../../sandbox/given/host-paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Ui } from '../ui.ts';
import { putQuestion } from './permission.ts';

/** One failure can name many things, and a long row of questions gets yeses that nobody meant. */
const MOST_QUESTIONS = 3;

const CHOICES = [
  { key: 'n', label: 'No', value: false },
  { key: 'y', label: 'Yes, for this project', value: true },
];

export async function offerDoors(ui: Ui, workspace: Workspace, signal: AbortSignal): Promise<void> {
  const { project, settings } = workspace.setup;
  const isClosed = ({ setting, value }: ClosedDoor): boolean =>
    !settings[setting].some((it) => it === value);
  for (const door of takeDoors(project).filter(isClosed).slice(0, MOST_QUESTIONS)) {
    if (signal.aborted) return;
    const { title, effect } = describeOffer(door, project.root);
    const notes = [
      door.reason.replace(/^It /, 'A command '),
      `${effect} A yes adds it to the setting ${door.setting}.`,
    ];
    ui.events.endReply();
    if (!(await putQuestion(ui, { title, subject: '', notes }, CHOICES, signal))) continue;
    await openDoor(workspace, door);
    ui.transcript.say('Commands get it from now on. Run the command again, or tell the model to.');
  }
}

function describeOffer(
  { setting, value }: ClosedDoor,
  root: string,
): { title: string; effect: string } {
  if (setting === 'passEnv') {
    return { title: `Pass ${value} to commands?`, effect: 'Its value is masked for the model.' };
  }
  if (setting === 'services') {
    const name = typeof value === 'number' ? `port ${value}` : value;
    return {
      title: `Let commands reach ${name}?`,
      effect: 'Undo cannot reach what they write there.',
    };
  }
  const effect = statIfAllowed(locate(root, String(value)))?.isDirectory()
    ? 'They and the model can then read all that is in this folder.'
    : 'They can then read it, and the secret values in it are masked for the model.';
  return { title: `Show ${value} to commands?`, effect };
}

async function openDoor(
  { setup, sandbox }: Workspace,
  { setting, value }: ClosedDoor,
): Promise<void> {
  const { folders, project, settings } = setup;
  // Only what was saved here before: the rest comes from files that may drop it again.
  const saved = readPrivateSettings(folders, project.root).content.settings[setting];
  saveProjectSetting(folders, project.root, setting, [
    ...(Array.isArray(saved) ? saved : []),
    value,
  ]);
  if (setting === 'services') settings.services.push(value);
  else settings[setting].push(String(value));
  (await sandbox.isolation()).doors = describeDoors(settings);
}
