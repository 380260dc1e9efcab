import { count } from '../platform/wording.ts';
import type { SlashCommand } from './slash-command.ts';

export const newConversation: SlashCommand = {
  name: 'new',
  summary: 'start a new conversation, in a new draft',
  async run(_, host) {
    const { draft } = host.session.workspace;
    await host.switchTo({});
    const { id, changes } = draft;
    const kept = `Draft ${id} keeps its ${count(changes.size, 'pending change')}: /drafts ${id} goes on with it.`;
    host.dialogue.say(`This is a new conversation.${changes.size > 0 ? ` ${kept}` : ''}`);
  },
};
