import { UsageError } from '../platform/errors.ts';
import type { SlashCommand } from './slash-command.ts';

export const search: SlashCommand = {
  name: 'search',
  usage: '<query>',
  summary: 'search the web for technical documentation',
  async run(query, { session, dialogue }) {
    if (query === '') throw new UsageError('/search needs a query.', 'Try /search node fs.cp');
    const { searchWeb } = await import('../tools/web/search.ts');
    const { settings } = session.workspace.setup;
    const results = await searchWeb(query, { settings, signal: dialogue.signal });
    const entries = results.map(({ title, url, snippet }, index) =>
      [`${index + 1}. ${title}`, url, snippet].filter(Boolean).join('\n   '),
    );
    dialogue.say(entries.join('\n') || `Nothing was found for "${query}".`);
  },
};
