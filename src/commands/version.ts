import manifest from '../../package.json' with { type: 'json' };
import type { SlashCommand } from './slash-command.ts';

export const version: SlashCommand = {
  name: 'version',
  summary: 'show the versions of Hamster and Node, and the model',
  run(_, { session, dialogue }) {
    const node = `Node ${process.versions.node} on ${process.platform} ${process.arch}`;
    dialogue.say(`Hamster ${manifest.version}\nModel ${session.model.id}\n${node}`);
  },
};
