/** Runs a command that the user gave, in the draft. Giving it is consent, so it passes no gate. */

import { makeCurrent } from '../draft/drafts.ts';
import { type Activity, startActivity } from '../draft/history.ts';
import { withoutKeys } from '../platform/api-keys.ts';
import { headline } from '../platform/wording.ts';
import type { CommandRequest, CommandResult } from '../sandbox/index.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** What it writes becomes pending, as one entry in the history, and the draft the current one. */
export function execInDraft(
  { draft, sandbox }: Workspace,
  request: Omit<CommandRequest, 'activity'>,
): Promise<CommandResult> {
  makeCurrent(draft);
  return sandbox.run({ ...request, activity: activityFor([request.command].flat().join(' ')) });
}

/** The history is stored, so a key in the command is left out of its label. */
export function activityFor(line: string): Activity {
  return startActivity('exec', headline(withoutKeys(line), 200));
}
