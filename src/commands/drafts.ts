import type { Draft } from '../draft/draft.ts';
import { findDraft, makeCurrent } from '../draft/drafts.ts';
import { describeDraftRow, draftRows } from '../operations/reports/history.ts';
import { describeWhatIsLeft } from '../operations/reports/operations.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';

export const drafts: SlashCommand = {
  name: 'drafts',
  usage: '[id]',
  summary: "list this project's drafts, or go on in another",
  async run(argument, host) {
    const { draft } = host.session.workspace;
    if (argument === '') return list(draft, host);

    const chosen = findDraft(draft.project, argument);
    await host.switchTo({ conversation: host.session.conversation, draft: chosen });
    makeCurrent(chosen);
    host.dialogue.say(`Now in draft ${chosen.id}. ${describeWhatIsLeft(chosen)}`);
  },
};

function list({ project, id }: Draft, { dialogue }: CommandHost): void {
  const { rows, problems } = draftRows(project);
  const lines = rows.map((row) => describeDraftRow({ ...row, current: row.id === id }));
  const hasOthers = rows.some((row) => row.id !== id);
  const advice = hasOthers ? '/drafts <id> goes on in another.' : 'There is no other.';
  dialogue.say([...lines, ...problems, `You are in draft ${id}. ${advice}`].join('\n'));
}
