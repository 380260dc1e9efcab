import { EFFORTS } from '../config/providers.ts';
import { inSlashWords } from '../operations/reports/wording.ts';
import type { ShipRequest } from '../operations/ship/request.ts';
import { UNCOMMITTED } from '../operations/ship/request.ts';
import { UsageError } from '../platform/errors.ts';
import { oneOf, wholeNumber } from './arguments.ts';
import { FLAG, TEXT, withOptions } from './options.ts';
import type { SlashCommand } from './slash-command.ts';

const OPTIONS = {
  yes: { ...FLAG, short: 'y' },
  jobs: { ...TEXT, short: 'j' },
  model: { ...TEXT, short: 'm' },
  'reviewer-model': TEXT,
  effort: TEXT,
  'max-cost': TEXT,
  'max-steps': TEXT,
  uncommitted: TEXT,
  'no-checks': FLAG,
  'allow-old-failures': FLAG,
  pr: FLAG,
  'no-pr': FLAG,
} as const;

export const ship: SlashCommand = {
  name: 'ship',
  usage: '[resume] [brief] [--jobs N] [--max-cost D] [--pr]',
  summary: "build a brief's tasks in parallel waves on a new branch, or go on with that",
  async run(argument, host) {
    const request = readRequest(argument);
    const { shipCommand } = await import('../operations/ship/ship-command.ts');
    const { dialogue, frontEnd } = host;
    await host.prepareCommands(dialogue.signal);
    dialogue.signal.throwIfAborted();

    const { model, mode, workspace } = host.session;
    const { setup } = workspace;
    if (workspace.draft.changes.size > 0) {
      dialogue.say(
        'What is pending in your draft is not shipped. /apply it first if it should be.',
      );
    }
    const settings = { ...setup.settings, model: model.id, mode };
    await shipCommand({ ...setup, settings }, request, {
      dialogue: { ...dialogue, say: (text) => dialogue.say(inSlashWords(text)) },
      ask: frontEnd.ask,
      isAttended: true,
      hasToldIsolation: true,
      onEvent: (event) => event.type === 'usage' && host.session.conversation.charge(event.usage),
    });
  },
};

function readRequest(argument: string): ShipRequest {
  const { values, positionals } = withOptions(ship, argument, OPTIONS);
  const resumes = positionals[0]?.toLowerCase() === 'resume';
  const read = <T>(typed: string | undefined, parse: (text: string) => T): T | undefined =>
    typed === undefined ? undefined : parse(typed);
  return {
    brief: positionals.slice(resumes ? 1 : 0).join(' '),
    resumes,
    yes: values.yes,
    jobs: read(values.jobs, wholeNumber),
    model: values.model,
    reviewerModel: values['reviewer-model'],
    effort: read(values.effort, (text) => oneOf(text, EFFORTS, '--effort')),
    maxCost: read(values['max-cost'], amountOf),
    maxSteps: read(values['max-steps'], wholeNumber),
    uncommitted: read(values.uncommitted, (text) => oneOf(text, UNCOMMITTED, '--uncommitted')),
    checks: !values['no-checks'],
    allowOldFailures: values['allow-old-failures'],
    pr: values['no-pr'] ? false : values.pr,
  };
}

function amountOf(typed: string): number {
  const amount = Number(typed.replace(/^\$/, ''));
  if (amount > 0 && Number.isFinite(amount)) return amount;
  throw new UsageError(`"${typed}" is not an amount of US dollars, such as 0.50.`);
}
