import { connectModel } from '../agent/connect.ts';
import { describeAttempted, describeOutcome } from '../operations/reports/attempts.ts';
import { inSlashWords } from '../operations/reports/slash-words.ts';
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
    const { session, frontEnd, dialogue } = host;
    const { amount, ids, task } = readArguments(argument);
    const text = task || (await dialogue.ask('What should they attempt?'))?.trim();
    if (!text) return;

    const { runAttempts } = await import('../workflows/attempts/run-attempts.ts');
    const models = await Promise.all(ids.map((id) => connectModel(session.workspace.setup, id)));
    await host.prepareCommands(dialogue.signal);
    dialogue.signal.throwIfAborted();
    const attempted = await runAttempts(
      { session, frontEnd },
      { prompt: { text }, amount, models, signal: dialogue.signal, pick: (all) => pick(all, host) },
    );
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

/** Choosing an attempt shows it. Only the next question picks it. */
async function pick(ranked: readonly Outcome[], host: CommandHost): Promise<Outcome | undefined> {
  const { dialogue } = host;
  const options = ranked.map((outcome) => ({ label: describeOutcome(outcome), value: outcome }));
  for (;;) {
    const shown = await dialogue.choose('Which attempt to look at? The best is first.', options);
    if (!shown) return undefined;
    showAnswer(shown, host);
    host.showDiffs(shown.files);
    if (shown.verdict) host.frontEnd.emit({ type: 'verdict', verdict: shown.verdict });

    const isPicked = await dialogue.choose(`Go on from attempt ${shown.number}?`, [
      { label: 'Yes, pick it', value: true },
      { label: 'Look at another', value: false },
    ]);
    if (isPicked) return shown;
  }
}

function showAnswer({ result: { answer: text } }: Outcome, { frontEnd }: CommandHost): void {
  frontEnd.emit({ type: 'text', text });
  frontEnd.emit({ type: 'message', text });
}
