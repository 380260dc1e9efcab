import { askAboutProject } from '../briefs/advice/ask.ts';
import type { Adviser } from '../briefs/advice/consult.ts';
import { describeDoubts } from '../operations/reports/briefs.ts';
import { describeError, ExitCode, HamsterError } from '../platform/errors.ts';
import { addConsultOptions, adviserFor, type ConsultFlags, openWith } from './consulting.ts';
import { tellUsage } from './remarks.ts';
import type { Subcommand } from './subcommand.ts';
import { hasTerminal, terminalDialogue } from './terminal/dialogue.ts';
import { print, printJson, warn } from './terminal/output.ts';
import { readText } from './terminal/piped-input.ts';

interface AskFlags extends ConsultFlags {
  continue?: boolean;
}

export const ask: Subcommand = (command) =>
  addConsultOptions(command)
    .description('answer from the briefs, blueprints, methods and code, citing files')
    .argument('[question...]', 'piped input is added to it; with none, a terminal is asked')
    .option('-c, --continue', 'follow up the latest question')
    .action(async (words: string[], flags: AskFlags) => {
      const thread = flags.continue ? 'latest' : undefined;
      const example = 'hamster ask "how does login work?"';
      const isChat = words.length === 0 && hasTerminal();
      const question = isChat ? undefined : await readText(words, 'question', example);
      const adviser = await adviserFor(await openWith(flags), flags);
      if (question) await answer(adviser, question, thread, flags);
      else await converse(adviser, thread, flags);
    });

export const chat: Subcommand = (command) => {
  ask(command);
  command.description('the same as ask');
};

async function converse(
  adviser: Adviser,
  first: string | undefined,
  flags: AskFlags,
): Promise<void> {
  let thread = first;
  for (;;) {
    const question = await terminalDialogue.ask('Question (Enter to leave):');
    adviser.signal.throwIfAborted();
    if (!question) return;
    try {
      thread = await answer(adviser, question, thread, flags);
    } catch (error) {
      if (!(error instanceof HamsterError) || error.exitCode !== ExitCode.failed) throw error;
      warn(describeError(error));
    }
  }
}

/** Returns the thread in which to follow up. */
async function answer(
  adviser: Adviser,
  question: string,
  thread: string | undefined,
  { json }: AskFlags,
): Promise<string> {
  const answered = await askAboutProject(adviser, question, thread);
  if (json) printJson(answered);
  else {
    print(answered.answer);
    describeDoubts(answered).forEach(warn);
    tellUsage(answered.usage);
  }
  return answered.thread;
}
