/** What the user is told and asked before the first command runs. */

import type { Session } from '../../agent/session.ts';
import { envFileQuestion } from '../../operations/env-file-question.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Ui } from '../ui.ts';
import { putQuestion } from './permission.ts';

export async function prepareCommands(
  ui: Ui,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<void> {
  ui.events.endReply();
  // With no runner, the command itself fails, and says why.
  const isolation = await workspace.sandbox.isolation().catch(() => undefined);
  for (const note of isolation?.notes ?? []) ui.transcript.noticeOnce(note);

  const question = await envFileQuestion(workspace);
  if (!question) return;
  const { title, notes, options } = question;
  const choices = options.map((option) => ({ ...option, key: option.value.charAt(0) }));
  const answer = await putQuestion(ui, { title, subject: '', notes }, choices, signal);
  if (answer) question.save(answer);
}

/** False where a command that needs no network is sure to run with no question. */
export async function mayAskAboutCommands({ workspace, mode }: Session): Promise<boolean> {
  const isolation = await workspace.sandbox.isolation().catch(() => undefined);
  return !isolation?.isJail || mode === 'ask' || (await envFileQuestion(workspace)) !== undefined;
}
