import type { Subcommand } from '../options.ts';
import { isInteractive } from '../terminal/output.ts';

export const demo: Subcommand = (command) =>
  command.description('watch Hamster work on a scratch project, with no key').action(async () => {
    if (!isInteractive()) return (await import('../demo/story.ts')).printDemo();
    const { withTerminal } = await import('../../ui/first-frame.ts');
    return withTerminal(async (terminal) => (await import('../demo/play.ts')).playDemo(terminal));
  });
