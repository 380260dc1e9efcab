import { kindOf } from '../draft/entry.ts';
import { isWithin } from '../draft/paths.ts';
import { KIND_LETTER } from '../operations/reports/changes.ts';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import { listFiles } from '../tools/search/list-files.ts';
import { pathsOf, wordsOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

const MOST_LISTED = 200;

export const files: SlashCommand = {
  name: 'files',
  usage: '[folders]',
  summary: "list the draft's files, with the changed ones marked",
  async run(argument, { session: { workspace }, dialogue }) {
    await workspace.sandbox.collect();
    const { id, changes } = workspace.draft;
    const folders = pathsOf(workspace, wordsOf(argument)) ?? [''];
    const isWanted = (path: string): boolean => folders.some((folder) => isWithin(path, folder));
    const changed = [...changes.keys()].filter(isWanted);
    const listed = await listFiles(workspace, { signal: dialogue.signal });
    const all = [...new Set([...changed, ...listed.filter(isWanted)])];

    // The changed files come first in `all`, so they are the last to be cut.
    const lines = all
      .slice(0, MOST_LISTED)
      .sort()
      .map((path) => {
        const change = changes.get(path);
        return `  ${change ? KIND_LETTER[kindOf(change)] : ' '} ${printableLine(path)}`;
      });
    const rest = all.length - lines.length;
    if (rest > 0) lines.push(`  and ${count(rest, 'other file')}. Name a folder to see them.`);
    const title = `Draft ${id}: ${count(all.length, 'file')}, ${changed.length} changed`;
    dialogue.say([title, ...lines].join('\n'));
  },
};
