import type { SlashCommand } from './slash-command.ts';

export const exit: SlashCommand = {
  name: 'exit',
  summary: 'leave Hamster; the draft is kept',
  run: (_, host) => host.exit(),
};
