import type { SlashCommand } from './slash-command.ts';

export const clear: SlashCommand = {
  name: 'clear',
  summary: 'clear the screen; the conversation stays',
  run: (_, host) => host.clear(),
};
