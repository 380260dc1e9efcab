/** Starts one command under bubblewrap, inside the draft's namespace. */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, unlessMissing } from '../../platform/errors.ts';
import { identifyProcess, isAlive } from '../../platform/process-identity.ts';
import type { Namespace } from '../namespace.ts';
import { requireProgram } from '../programs.ts';
import type { JailLaunch } from './bubblewrap.ts';
import { watchLimits } from './bubblewrap-limits.ts';
import { JAIL_TEMP, jailHome, mountArguments } from './bubblewrap-mounts.ts';
import { GRACE_MS } from './end-tree.ts';
import { openOutputPipesBy } from './output-pipes.ts';
import { spawnTree } from './process-tree.ts';
import type { RunnerContext, RunningCommand } from './runner.ts';
import { invocationOf } from './shell.ts';
import { jailVariables } from './variables.ts';

/** Has the kernel pick the jail first when memory runs out, and gives bubblewrap a file to report to. */
const OUTSIDE = 'echo 1000 2>/dev/null >/proc/self/oom_score_adj; exec "$@" 9>"$0"';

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
  const env = jailVariables({
    inherited: process.env,
    passed: launch.variables,
    tempFolder: JAIL_TEMP,
    homeFolder: jailHome(),
  });
  let words: string[] = [];
  const pipes = await openOutputPipesBy(async (script) => {
    // The holder makes the pipes while the mounts are worked out.
    [, words] = await Promise.all([namespace.ask(script), jailCommand(context, launch, namespace)]);
  });
  const tree = spawnTree({
    program: '/bin/sh',
    args: ['-c', OUTSIDE, report, ...words],
    cwd: '/',
    env,
    input: launch.input,
    onOutput: launch.onOutput,
    pipes,
    outlivesItsTree: true,
  });
  return superviseJail(context, tree, report);
}

async function jailCommand(
  context: RunnerContext,
  launch: JailLaunch,
  namespace: Namespace,
): Promise<string[]> {
  const { program, args } = invocationOf(launch.command);
  // A backstop for a fork loop that outruns the watch. The kernel counts threads too.
  const taskLimit = context.settings.bubblewrap.processes * 4 + 4096;
  return [
    ...namespace.enter(launch.network ? 'host' : 'own'),
    requireProgram('bwrap'),
    ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--cap-drop', 'ALL'],
    ...['--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`],
    ...['--as-pid-1', '--new-session', '--die-with-parent', '--info-fd', '9'],
    ...(await mountArguments(context, launch, namespace)),
    ...['--chdir', join(context.projectRoot, launch.startFolder)],
    ...['--', '/bin/sh', '-c', INSIDE, 'sh', `${taskLimit}`, program, ...args],
  ];
}

function superviseJail(
  context: RunnerContext,
  tree: RunningCommand,
  report: string,
): RunningCommand {
  let init: string | undefined;
  let hasEnded = false;
  let killTimer: NodeJS.Timeout | undefined;
  const findInit = (): number | undefined => {
    const text = init || hasEnded ? '' : unlessMissing(() => fs.readFileSync(report, 'utf8'));
    const pid = /"child-pid": (\d+),/.exec(text ?? '')?.[1];
    if (pid) init = identifyProcess(Number(pid));
    return init && isAlive(init) ? Number.parseInt(init, 10) : undefined;
  };
  const watch = watchLimits(context.settings.bubblewrap, findInit);

  const exited = tree.exited.then(async ({ code }) => {
    hasEnded = true;
    clearTimeout(killTimer);
    const limit = watch.end();
    while (findInit() !== undefined) await sleep(1);
    fs.rmSync(report, { force: true });
    return limit ? { code, limit } : { code };
  });

  /** Signalling bubblewrap itself would end the jail at once, with no time to clean up. */
  const stop = (): void => {
    const pid = findInit();
    if (hasEnded || killTimer) return;
    killTimer = setTimeout(() => signal(findInit(), 'SIGKILL'), GRACE_MS);
    if (!pid || !signal(-pid, 'SIGTERM')) tree.stop();
  };
  return { exited, stop };
}

function signal(target: number | undefined, name: NodeJS.Signals): boolean {
  try {
    return target !== undefined && process.kill(target, name);
  } catch {
    return false;
  }
}

function provideGitIdentity(homeFolder: string): void {
  try {
    fs.writeFileSync(join(homeFolder, '.gitconfig'), GIT_IDENTITY, { flag: 'wx' });
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}
