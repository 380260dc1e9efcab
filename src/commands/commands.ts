import { distance } from 'fastest-levenshtein';
import { inSlashWords } from '../operations/reports/wording.ts';
import { HamsterError, UsageError } from '../platform/errors.ts';
import { headline } from '../platform/wording.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { ask, chat } from './ask.ts';
import { attempts } from './attempts.ts';
import { brief } from './brief.ts';
import { apply, check, commit, diff, discard, files, pending, pick, sync } from './changes.ts';
import { clear } from './clear.ts';
import { compact } from './compact.ts';
import { context } from './context.ts';
import { cost } from './cost.ts';
import type { CustomCommands } from './custom/find-commands.ts';
import { findCustomCommands } from './custom/find-commands.ts';
import { effort } from './effort.ts';
import { exit } from './exit.ts';
import { helpWith } from './help.ts';
import { drafts, history, redo, undo } from './history.ts';
import { init } from './init.ts';
import { login } from './login.ts';
import { logout } from './logout.ts';
import { mcp } from './mcp.ts';
import { mode } from './mode.ts';
import { model } from './model.ts';
import { newConversation } from './new.ts';
import { permissions } from './permissions.ts';
import { plan } from './plan.ts';
import { preview } from './preview.ts';
import { qa } from './qa.ts';
import { resume } from './resume.ts';
import { retro } from './retro.ts';
import { review } from './review.ts';
import { search } from './search.ts';
import { setKey } from './set-key.ts';
import { setup } from './setup.ts';
import { ship } from './ship.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';
import { version } from './version.ts';
import { whoami } from './whoami.ts';

/** In the order of the help. */
export const builtInCommands: readonly SlashCommand[] = [
  pick,
  pending,
  diff,
  files,
  check,
  apply,
  commit,
  discard,
  sync,
  undo,
  redo,
  history,
  drafts,
  attempts,
  preview,
  init,
  setup,
  brief,
  ask,
  chat,
  plan,
  ship,
  review,
  qa,
  retro,
  newConversation,
  resume,
  model,
  effort,
  mode,
  cost,
  context,
  compact,
  permissions,
  mcp,
  search,
  setKey,
  login,
  whoami,
  logout,
  helpWith(slashCommandsFor),
  version,
  clear,
  exit,
];

/** The problems with command files that each front end has been told of. */
const told = new WeakMap<CommandHost, Set<string>>();

/** Hamster's commands, then the user's. Their files are read again at each call. */
export function slashCommandsFor(workspace: Workspace): SlashCommand[] {
  return [...builtInCommands, ...customCommandsFor(workspace).commands];
}

/** Runs a line such as `/undo 2`. It rejects with a `HamsterError` for the front end to show. */
export async function runSlashCommand(line: string, host: CommandHost): Promise<void> {
  const [, name = '', argument = ''] = /^\/?(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
  const custom = customCommandsFor(host.session.workspace);
  tellOnce(custom.problems, host);

  const command = findCommand(name.toLowerCase(), [...builtInCommands, ...custom.commands]);
  if (argument && !command.usage) throw new UsageError(`/${command.name} takes no argument.`);
  try {
    await command.run(argument, host);
  } catch (error) {
    if (!(error instanceof HamsterError) || !error.hint) throw error;
    const { message, hint, exitCode } = error;
    throw new HamsterError(message, { hint: inSlashWords(hint), exitCode, cause: error });
  }
}

function customCommandsFor({ setup }: Workspace): CustomCommands {
  return findCustomCommands(setup, new Set(builtInCommands.map(({ name }) => name)));
}

function tellOnce(problems: string[], host: CommandHost): void {
  for (const problem of problems) if (!told.get(host)?.has(problem)) host.dialogue.say(problem);
  told.set(host, new Set(problems));
}

function findCommand(typed: string, commands: SlashCommand[]): SlashCommand {
  const found = commands.find(({ name }) => name === typed);
  if (found) return found;

  const shown = headline(typed, 40);
  const gapTo = (name: string): number =>
    shown && name.startsWith(shown) ? 0 : distance(shown, name);
  const [nearest = ''] = commands.map(({ name }) => name).sort((a, b) => gapTo(a) - gapTo(b));
  const isNear = gapTo(nearest) <= Math.max(2, shown.length / 3);
  const hint = isNear ? `Did you mean /${nearest}?` : '/help lists the commands.';
  throw new UsageError(`There is no command /${shown}.`, hint);
}
