import { findConflicts } from '../draft/apply.ts';
import { describeConflict } from '../draft/merge/conflict.ts';
import { describePending } from '../operations/reports/changes.ts';
import { describeOtherDrafts, otherPendingDrafts } from '../operations/reports/history.ts';
import { inSlashWords } from '../operations/reports/slash-words.ts';
import { buildReview } from '../workspace/review.ts';
import type { SlashCommand } from './slash-command.ts';

export const pending: SlashCommand = {
  name: 'pending',
  summary: 'list the pending changes',
  async run(_, { session: { workspace }, dialogue }) {
    const { draft } = workspace;
    const lines = [
      describePending(draft.id, await buildReview(workspace)),
      ...findConflicts(draft).map((conflict) => `Conflict in ${describeConflict(conflict)}.`),
      ...describeOtherDrafts(otherPendingDrafts(draft.project, draft.id)).map(inSlashWords),
    ];
    dialogue.say(lines.join('\n'));
  },
};
