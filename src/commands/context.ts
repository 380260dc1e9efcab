import type { ContextReport } from '../agent/context/report.ts';
import { count, formatNumber } from '../platform/wording.ts';
import type { SlashCommand } from './slash-command.ts';

export const context: SlashCommand = {
  name: 'context',
  summary: "show what fills the model's context",
  async run(_, { session, dialogue }) {
    dialogue.say(describe(await session.contextReport(dialogue.signal)));
  },
};

function describe({ size, limit, parts }: ContextReport): string {
  const total = parts.reduce((tokens, part) => tokens + part.tokens, 0);
  const rows = parts
    .filter(({ tokens }) => tokens > 0)
    .map(({ name, tokens }) => `  ${name.padEnd(26)}${formatNumber(tokens).padStart(9)}`);
  if (size === undefined || limit === undefined) {
    const advice = 'The endpoint does not tell its context size. The `contextSize` setting can.';
    return [`About ${count(total, 'token')} are in use.`, ...rows, advice].join('\n');
  }
  const percent = Math.round((total / size) * 100);
  return [
    `About ${formatNumber(total)} of ${count(size, 'token')} are in use (${percent}%).`,
    ...rows,
    `Hamster compacts at ${formatNumber(limit)}; /compact does it now.`,
  ].join('\n');
}
