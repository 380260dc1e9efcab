import type { AgentEvent } from '../agent/events.ts';
import { describeOutputs } from '../operations/reports/checks.ts';
import { pathsOf, wordsOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const check: SlashCommand = {
  name: 'check',
  usage: '[full] [paths]',
  summary: "run the project's checks on what /apply would write; full gives them time",
  async run(argument, host) {
    const { session, frontEnd, dialogue } = host;
    const { budget, timeout } = session.workspace.setup.settings.checks;
    const words = wordsOf(argument);
    const isFull = words[0]?.toLowerCase() === 'full';
    const emit = (event: AgentEvent): void => {
      // The verdict comes last, where the eye is.
      if (event.type === 'verdict') describeOutputs(event.verdict).forEach(dialogue.say);
      frontEnd.emit(event);
    };

    const { runChecks } = await import('../agent/verify.ts');
    await runChecks(
      { session, frontEnd: { ask: frontEnd.ask, emit } },
      {
        selection: { paths: pathsOf(session.workspace, words.slice(isFull ? 1 : 0)) },
        seconds: isFull ? timeout : budget,
        signal: dialogue.signal,
        isAskedFor: true,
        prepare: () => host.prepareCommands(dialogue.signal),
      },
    );
  },
};
