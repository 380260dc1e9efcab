import { adviserIn, tellCost } from './adviser.ts';
import type { SlashCommand } from './slash-command.ts';

const CONTINUE = /^(?:--continue|-c)(?:\s+|$)/;

export const ask: SlashCommand = {
  name: 'ask',
  usage: '[--continue] [question]',
  summary: 'answer from the plan and the code, apart from this conversation',
  async run(argument, host) {
    const question = argument.replace(CONTINUE, '') || (await host.dialogue.ask('Your question?'));
    if (!question?.trim()) return;

    const { askAboutProject } = await import('../briefs/advice/ask.ts');
    const { describeDoubts } = await import('../operations/reports/briefs.ts');
    const thread = CONTINUE.test(argument) ? 'latest' : undefined;
    const answer = await askAboutProject(await adviserIn(host), question, thread);
    for (const doubt of describeDoubts(answer)) host.dialogue.say(doubt);
    tellCost(host, answer.usage);
  },
};

export const chat: SlashCommand = { ...ask, name: 'chat', summary: 'the same as /ask' };
