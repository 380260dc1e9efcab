/** Starts one command under bubblewrap, inside the draft's namespace. */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { findGiven, type Given } from '../given/given.ts';
import type { Namespace } from '../namespace.ts';
import { SCRATCH } from '../overlays.ts';
import { findPackageRoots } from '../package-roots.ts';
import { SHELL_VARIABLES } from '../standing-shell.ts';
import type { JailLaunch } from './bubblewrap.ts';
import { JAIL_TEMP, jailHome, mountArguments } from './bubblewrap-mounts.ts';
import { encodeOptions, type JailFiles, jailScript } from './bubblewrap-script.ts';
import { superviseJail } from './bubblewrap-supervision.ts';
import { Connection, type Streams } from './connection.ts';
import { contains } from './jail-paths.ts';
import { keyringFilter } from './keyring-filter.ts';
import { openReader, openWriter } from './pipes.ts';
import type { RunnerContext, RunningCommand } from './runner.ts';
import { invocationOf } from './shell.ts';
import { bypassForLoopback, jailVariables } from './variables.ts';
import { MARK_VARIABLE, newMark } from './watchdog.ts';

/**
 * The jail's first process. The kernel ends all others before it counts as gone, so nothing can
 * write to the view afterwards. Stragglers such as `> >(tee log)` get a moment first.
 *
 * Bubblewrap ties the jail's life to its own only as it starts this. If Hamster died before then,
 * nobody reads the status pipe, and nothing runs.
 */
const INSIDE = `exec 8>&2 2>/dev/null
echo >&6 || exit
exec 6>&-
ulimit -u "$1" || ulimit -p "$1"
shift
(exec "$@" 2>&8 8>&-)
code=$?
kill -0 -1 && sleep 0.1
exit $code`;

export async function startJail(
  context: RunnerContext,
  launch: JailLaunch,
  namespace: Namespace,
): Promise<RunningCommand> {
  for (const folder of [context.tempFolder, context.homeFolder]) {
    fs.mkdirSync(folder, { recursive: true });
  }
  const files = nameFiles();
  const filter = keyringFilter();
  try {
    // A shell makes the pipes while the mounts are worked out.
    const [, options] = await Promise.all([
      namespace.ask(`mkfifo ${files.stdin} ${files.stdout} ${files.stderr} ${files.status}`),
      jailOptions(context, launch, namespace),
    ]);
    fs.writeFileSync(namespace.reach(files.options), encodeOptions(options), { mode: 0o600 });
    if (filter) fs.writeFileSync(namespace.reach(files.filter), filter);
    const command = commandWords(context, launch);
    const has = { hasInput: launch.input !== undefined, hasFilter: filter !== undefined };
    const script = jailScript({ command, files, ...has });
    return await runJail(context, launch, { namespace, script, files });
  } finally {
    for (const path of Object.values(files)) fs.rmSync(namespace.reach(path), { force: true });
  }
}

function nameFiles(): JailFiles {
  const stem = join(SCRATCH, randomUUID());
  return {
    stdin: `${stem}.stdin`,
    stdout: `${stem}.stdout`,
    stderr: `${stem}.stderr`,
    status: `${stem}.status`,
    options: `${stem}.options`,
    filter: `${stem}.filter`,
  };
}

/** Settles once the jail has its ends of the pipes. */
async function runJail(
  context: RunnerContext,
  launch: JailLaunch,
  { namespace, script, files }: { namespace: Namespace; script: string; files: JailFiles },
): Promise<RunningCommand> {
  const status = openReader(namespace.reach(files.status));
  const streams: Streams = {
    stdin: launch.input ? openWriter(namespace.reach(files.stdin)) : null,
    stdout: openReader(namespace.reach(files.stdout)),
    stderr: openReader(namespace.reach(files.stderr)),
  };
  // The shell waits for the input to end too.
  status.on('close', () => streams.stdin?.destroy());
  try {
    const shell = namespace.shellForJail(launch.network ? 'host' : 'own');
    const ended = shell.occupy(script).then(([code]) => Number(code));
    const reported = await new Promise<string>((resolve, reject) => {
      createInterface({ input: status }).once('line', resolve);
      ended.then(() => resolve(''), reject);
    });
    return superviseJail(context, { ended, reported, connection: new Connection(launch, streams) });
  } catch (error) {
    for (const stream of [status, ...Object.values(streams)]) stream?.destroy();
    throw error;
  }
}

async function jailOptions(
  context: RunnerContext,
  launch: JailLaunch,
  namespace: Namespace,
): Promise<string[]> {
  const { found, startFolder } = launch;
  const given =
    found?.startFolder === startFolder
      ? found.given
      : findGiven(context, {
          packageRoots: await findPackageRoots(context.projectRoot, startFolder),
        });
  const pointers = given.copies.flatMap(({ variable, path }) =>
    variable?.startsWith('GIT_') && (variable === 'GIT_CONFIG_GLOBAL' || process.env[variable])
      ? [[variable, path]]
      : [],
  );
  const own = {
    ...given.variables,
    ...Object.fromEntries(pointers),
    ...bypassForLoopback(process.env, launch.network),
  };
  const variables = jailVariables({
    inherited: process.env,
    // No watchdog looks for the mark here, but a script may, as under the other runners.
    passed: { ...own, ...launch.variables, [MARK_VARIABLE]: newMark() },
    tempFolder: JAIL_TEMP,
    homeFolder: jailHome(),
  });
  return [
    ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--cap-drop', 'ALL'],
    ...['--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`],
    ...['--as-pid-1', '--new-session', '--die-with-parent'],
    ...SHELL_VARIABLES.flatMap((name) => ['--unsetenv', name]),
    ...Object.entries(variables).flatMap((variable) => ['--setenv', ...variable]),
    ...(await mountArguments(context, launch, given, namespace)),
    ...['--chdir', startPathOf(context, launch, given)],
  ];
}

/** The path by which the user came there, so that `$PWD` is what it is in their terminal. */
function startPathOf(
  { projectRoot }: RunnerContext,
  launch: JailLaunch,
  { entrance, links }: Given,
): string {
  const real = join(projectRoot, launch.startFolder);
  const isMade = links.some(({ at }) => at === entrance?.at);
  if (!entrance || !isMade || !contains(entrance.to, real)) return real;
  return join(entrance.at, relative(entrance.to, real));
}

function commandWords({ settings }: RunnerContext, { command }: JailLaunch): string[] {
  const { program, args } = invocationOf(command);
  // A backstop for a fork loop that outruns the watch. The kernel counts threads too.
  const taskLimit = settings.bubblewrap.processes * 4 + 4096;
  return ['/bin/sh', '-c', INSIDE, 'sh', `${taskLimit}`, program, ...args];
}
