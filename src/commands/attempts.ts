import { describeAttempted } from '../operations/reports/attempts.ts';
import { inSlashWords } from '../operations/reports/wording.ts';
import { UsageError } from '../platform/errors.ts';
import { checkAttemptCount, splitModels } from '../workflows/attempts/limit.ts';
import type { Outcome } from '../workflows/attempts/ranking.ts';
import { wholeNumber } from './arguments.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';

const USAGE = 'N [--models a,b] [task]';
const ARGUMENTS = /^(\S+)\s*(?:--models[=\s]\s*((?:[^\s,]*,\s*)*\S*))?\s*(.*)$/s;

export const attempts: SlashCommand = {
  name: 'attempts',
  usage: USAGE,
  summary: 'try a task N times side by side, then compare and pick',
  async run(argument, host) {
    const { session, dialogue } = host;
    const { amount, ids, task } = readArguments(argument);
    const text = task || (await dialogue.ask('What should they attempt?'))?.trim();
    if (!text) return;

    const { compareAttempts } = await import('../operations/attempts.ts');
    const request = { text, amount, modelIds: ids, show: (one: Outcome) => showAttempt(host, one) };
    const attempted = await compareAttempts(host, request, dialogue);
    dialogue.say(inSlashWords(describeAttempted(attempted)));
    if (attempted.picked && session.workspace.draft.changes.size > 0) await host.review();
  },
};

function readArguments(argument: string): { amount: number; ids: string[]; task: string } {
  const [, number, models, task = ''] = ARGUMENTS.exec(argument) ?? [];
  if (!number || task.startsWith('--')) throw new UsageError(`Use: /attempts ${USAGE}`);
  const amount = wholeNumber(number);
  const ids = models === undefined ? [] : splitModels(models);
  checkAttemptCount(amount, ids);
  return { amount, ids, task };
}

function showAttempt(host: CommandHost, { result, files, verdict }: Outcome): void {
  const { frontEnd } = host;
  frontEnd.emit({ type: 'text', text: result.answer });
  frontEnd.emit({ type: 'message', text: result.answer });
  host.showDiffs(files);
  if (verdict) frontEnd.emit({ type: 'verdict', verdict });
}
