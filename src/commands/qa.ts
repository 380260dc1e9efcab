import { QA_MODES } from '../workflows/qa/modes.ts';
import { oneOf } from './arguments.ts';
import { FLAG, TEXT, withOptions } from './options.ts';
import type { SlashCommand } from './slash-command.ts';

const OPTIONS = { branch: FLAG, base: TEXT, fix: FLAG, json: FLAG } as const;

export const qa: SlashCommand = {
  name: 'qa',
  usage: `[${QA_MODES.join('|')}] [--base REF] [--fix] [--json]`,
  summary: "run the project's checks on a change, or on everything, and class what fails",
  async run(argument, host) {
    const { values, positionals } = withOptions(qa, argument, OPTIONS, 1);
    const [mode] = positionals.map((word) => oneOf(word, QA_MODES, '/qa'));
    const { assure } = await import('../operations/qa/assure.ts');
    const { qaJson } = await import('../operations/reports/qa.ts');

    const { workspace } = host.session;
    const say = (text: string): void => host.dialogue.say(text);
    await host.prepareCommands(host.dialogue.signal);
    const done = await assure(workspace, {
      mode,
      branch: values.branch,
      base: values.base,
      fixer: values.fix ? host : undefined,
      signal: host.dialogue.signal,
      say: values.json ? () => {} : say,
      notify: (text) => host.frontEnd.emit({ type: 'notice', text }),
      progress: (text) => host.frontEnd.emit({ type: 'progress', text }),
    });
    if (values.json) say(JSON.stringify(qaJson(done, workspace.draft.id), null, 2));
    if (done.fixing?.paths.length && workspace.draft.changes.size > 0) await host.review();
  },
};
