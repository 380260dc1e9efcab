/** Starts one command under bubblewrap, inside the draft's namespace. */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { HamsterError, hasCode } from '../../platform/errors.ts';
import type { Namespace } from '../namespace.ts';
import { requireProgram } from '../programs.ts';
import { SHELL_VARIABLES } from '../standing-shell.ts';
import type { JailLaunch } from './bubblewrap.ts';
import { JAIL_TEMP, jailHome, mountArguments } from './bubblewrap-mounts.ts';
import { superviseJail } from './bubblewrap-supervision.ts';
import { Connection } from './connection.ts';
import { NamedPipes } from './pipes.ts';
import type { RunnerContext, RunningCommand } from './runner.ts';
import { invocationOf, quoteWord } from './shell.ts';
import { jailVariables } from './variables.ts';
import { MARK_VARIABLE, newMark } from './watchdog.ts';

/** What a shell reports for a command that SIGKILL ended. */
const KILLED = 137;

/**
 * The jail's first process. The kernel ends all others before it counts as gone, so nothing can
 * write to the view afterwards. Stragglers such as `> >(tee log)` get a moment first.
 */
const INSIDE = `exec 8>&2 2>/dev/null
ulimit -u "$1" || ulimit -p "$1"
shift
(exec "$@" 2>&8 8>&-)
code=$?
kill -0 -1 && sleep 0.1
exit $code`;

/** Commits in a draft never leave it, and the user's own settings may hold tokens. */
const GIT_IDENTITY = '[user]\n\tname = Hamster draft\n\temail = draft@hamster.invalid\n';

export async function startJail(
  context: RunnerContext,
  launch: JailLaunch,
  namespace: Namespace,
): Promise<RunningCommand> {
  for (const folder of [context.tempFolder, context.homeFolder, launch.cacheFolder]) {
    fs.mkdirSync(folder, { recursive: true });
  }
  provideGitIdentity(context.homeFolder);
  const report = join(launch.cacheFolder, `jail-${randomUUID()}.json`);
  const pipes = new NamedPipes(launch.input !== undefined);
  try {
    // A shell makes the pipes while the mounts are worked out.
    const [, options] = await Promise.all([
      namespace.ask(pipes.makingScript),
      jailOptions(context, launch, namespace),
    ]);
    const script = jailScript(options, commandWords(context, launch), report);
    const shell = namespace.shellForJail(launch.network ? 'host' : 'own');
    const { streams, script: openingScript } = pipes.open();
    const opened = shell.ask(openingScript);
    // The jail cannot outlive its shell.
    const ended = shell.occupy(script).then(
      ([code]) => Number(code),
      () => KILLED,
    );
    await opened;
    return superviseJail(context, { ended, report, connection: new Connection(launch, streams) });
  } catch (error) {
    pipes.close();
    throw error;
  } finally {
    pipes.removeNames();
  }
}

/**
 * For a shell with the command's streams on 5, 6 and 7, none of whose own may reach the jail. The
 * options hold variables, so they go through a pipe: any user can read a command line. The kernel
 * is told to pick the jail first when memory runs out.
 */
function jailScript(options: string[], command: string[], report: string): string {
  if ([...options, ...command].some((word) => word.includes('\0'))) {
    throw new HamsterError('A command and its variables cannot hold a NUL character.');
  }
  const spell = (words: string[]): string => words.map(quoteWord).join(' ');
  const bubblewrap = [requireProgram('bwrap'), '--args', '8', '--info-fd', '9', '--', ...command];
  return `printf '%s\\0' ${spell(options)} | {
exec 8<&0 <&5 >&6 2>&7 5<&- 6>&- 7>&-
echo 1000 2>/dev/null >/proc/self/oom_score_adj
exec ${spell(bubblewrap)} 9>${quoteWord(report)}
}
echo $?; exec 5<&- 6>&- 7>&-`;
}

async function jailOptions(
  context: RunnerContext,
  launch: JailLaunch,
  namespace: Namespace,
): Promise<string[]> {
  const variables = jailVariables({
    inherited: process.env,
    passed: { ...launch.variables, [MARK_VARIABLE]: newMark() },
    tempFolder: JAIL_TEMP,
    homeFolder: jailHome(),
  });
  return [
    ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--cap-drop', 'ALL'],
    ...['--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`],
    ...['--as-pid-1', '--new-session', '--die-with-parent'],
    ...SHELL_VARIABLES.flatMap((name) => ['--unsetenv', name]),
    ...Object.entries(variables).flatMap((variable) => ['--setenv', ...variable]),
    ...(await mountArguments(context, launch, namespace)),
    ...['--chdir', join(context.projectRoot, launch.startFolder)],
  ];
}

function commandWords({ settings }: RunnerContext, { command }: JailLaunch): string[] {
  const { program, args } = invocationOf(command);
  // A backstop for a fork loop that outruns the watch. The kernel counts threads too.
  const taskLimit = settings.bubblewrap.processes * 4 + 4096;
  return ['/bin/sh', '-c', INSIDE, 'sh', `${taskLimit}`, program, ...args];
}

function provideGitIdentity(homeFolder: string): void {
  try {
    fs.writeFileSync(join(homeFolder, '.gitconfig'), GIT_IDENTITY, { flag: 'wx' });
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}
