import { UsageError } from '../platform/errors.ts';
import { addAgentOptions, type ReplFlags, type Subcommand } from './options.ts';
import { subcommands } from './subcommands.ts';
import { isInteractive } from './terminal/output.ts';

export const repl: Subcommand = (command) =>
  addAgentOptions(command)
    .description(
      'A coding agent that works in a draft, and changes your files only when you apply.',
    )
    .argument('[task...]', 'the first task')
    .option('-r, --resume', 'choose a conversation to go on with')
    .option('-y, --yes', 'go on even in the home folder; with no terminal, as for `run`')
    .action(async (words: string[], flags: ReplFlags) => {
      if (words.length > 0) {
        (await import('./mistyped.ts')).refuseMistyped(words, Object.keys(subcommands));
      }
      if (isInteractive()) {
        await loadRepl(words.join(' ').trim(), flags);
      } else if (flags.resume) {
        throw new UsageError('--resume needs a terminal for its list.', 'Use --continue.');
      } else {
        await (await import('./subcommands/run.ts')).runTask(words, flags);
      }
    });

/** Loading blocks the process, so it goes in stages, and typed keys are shown before each. */
async function loadRepl(task: string, flags: ReplFlags): Promise<void> {
  const { withTerminal } = await import('../ui/first-frame.ts');
  await withTerminal(async (terminal) => {
    await terminal.catchUp();
    await import('./open.ts');
    await terminal.catchUp();
    const { startRepl } = await import('./start-repl.ts');
    await terminal.catchUp();
    await startRepl(terminal, task, flags);
  });
}
