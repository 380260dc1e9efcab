/** Ends a round of attempts: the pick goes into the draft, and the others into its history. */

import type { Session } from '../../agent/session.ts';
import { saveVerdict } from '../../checks/verdict-store.ts';
import type { Activity } from '../../draft/history.ts';
import { startActivity } from '../../draft/history.ts';
import { headline } from '../../platform/wording.ts';
import type { Attempt } from './attempt.ts';
import { land, shelve } from './landing.ts';
import type { Outcome } from './ranking.ts';

export interface Finished extends Outcome {
  attempt: Attempt;
}

/** Returns the number in the history of each attempt that was not picked and changed something. */
export async function settleAttempts(
  session: Session,
  task: string,
  finished: readonly Finished[],
  picked: Finished | undefined,
): Promise<Map<number, number>> {
  const { draft, sandbox } = session.workspace;
  const labelOf = ({ number, model }: Finished): string =>
    `attempt ${number} (${model}): ${headline(task, 150)}`;
  const states = new Map<number, number>();

  await sandbox.settle();
  await draft.locked(() => {
    for (const loser of finished.filter((each) => each !== picked)) {
      const { start, session: fork } = loser.attempt;
      const state = shelve(draft, start, fork.workspace.draft, labelOf(loser));
      if (state) states.set(loser.number, state);
      if (state && loser.verdict) saveVerdict(draft, loser.verdict);
      keepCost(session, loser);
    }
    if (picked) adopt(session, picked, startActivity('turn', labelOf(picked)));
  });
  await picked?.attempt.session.workspace.sandbox.shareOutputWith(draft);
  return states;
}

function keepCost({ conversation }: Session, { result: { usage } }: Finished): void {
  if (usage.promptTokens > 0) conversation.add({ type: 'usage', usage, isAside: true });
}

/** Makes it as if the winner had worked in the original draft and conversation all along. */
function adopt({ conversation, workspace }: Session, picked: Finished, activity: Activity): void {
  const { draft } = workspace;
  const { start, fork, session: winner } = picked.attempt;
  const { revision } = draft.history;
  land(draft, start, winner.workspace.draft, activity);
  // A verdict names bytes, not a draft, so it holds here for as long as they are the same.
  if (picked.verdict) saveVerdict(draft, picked.verdict);

  for (const record of fork.newRecords()) {
    if (record.type === 'turn') {
      const told = draft.history.operations.length;
      conversation.add({ ...record, draft: draft.id, activity: activity.id, told });
    } else if (record.type === 'sighting') {
      // Revisions are the fork's own. Here, every read came before the landing.
      conversation.add({ ...record, sighting: { ...record.sighting, revision } });
    } else {
      conversation.add(record);
    }
  }
}
