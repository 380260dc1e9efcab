import { oneOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

const ACTIONS = ['new', 'list', 'show', 'import'] as const;

export const brief: SlashCommand = {
  name: 'brief',
  usage: '[new <idea>|list|show [brief]|import [file] [--title T] [--tag T]]',
  summary: 'write, list, show or import briefs',
  async run(argument, host) {
    const [, typed, rest = ''] = /^(\S*)\s*(.*)$/s.exec(argument) ?? [];
    const action = oneOf(typed || 'list', ACTIONS, '/brief');
    const { briefActions } = await import('./brief-actions.ts');
    await briefActions[action](rest, host, brief);
  },
};
