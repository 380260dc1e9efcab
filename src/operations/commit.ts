/** Commits the changes that were applied, and none of the user's own. */

import { printableLine } from '../platform/printable.ts';
import { listSome } from '../platform/wording.ts';
import { type CommitPlan, type Committed, makeCommit, planCommit } from '../workspace/commit.ts';
import { messageFrom, messageTemplate } from '../workspace/commit-message.ts';
import { openRepository } from '../workspace/git-repository.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Dialogue } from './dialogue.ts';

export interface CommitRequest {
  /** Project paths. By default, all that were applied. */
  paths?: readonly string[] | undefined;
  /** By default Hamster proposes one, from what was asked of the draft. */
  message?: string | undefined;
  /** Opens the proposal in an editor. Without it, the proposal is used as it is. */
  edit?: ((content: Buffer, name: string) => Promise<Buffer | undefined>) | undefined;
  /** Shows the proposal first, and asks whether to commit it or edit it. */
  confirms?: boolean;
}

/** Undefined if the user backs out, or leaves no message. */
export async function commitApplied(
  { draft, setup }: Workspace,
  request: CommitRequest,
  dialogue: Dialogue,
): Promise<Committed | undefined> {
  const plan = await planCommit(draft, setup.settings, request.paths);
  const message = request.message || (await chooseMessage(plan, request, dialogue));
  return message ? makeCommit(plan, message) : undefined;
}

/** Throws what would stop any commit in this project. */
export async function checkCanCommit({ draft }: Workspace): Promise<void> {
  await openRepository(draft.project);
}

async function chooseMessage(
  { entries, message }: CommitPlan,
  { edit, confirms }: CommitRequest,
  dialogue: Dialogue,
): Promise<string | undefined> {
  const paths = [...entries.keys()];
  if (confirms) {
    const files = printableLine(listSome(paths, 10));
    dialogue.say(`To commit: ${files}\n\n${message.replace(/^(?=.)/gm, '  ')}`);
    const choice = await dialogue.choose('Commit with this message?', [
      { label: 'Commit', value: 'commit' },
      { label: 'Edit the message', value: 'edit' },
      { label: 'Cancel', value: 'cancel' },
    ]);
    if (choice !== 'edit') return choice === 'commit' ? message : undefined;
  }
  if (!edit) return message;
  const edited = await edit(messageTemplate(message, paths), 'COMMIT_EDITMSG');
  return edited && messageFrom(edited);
}
