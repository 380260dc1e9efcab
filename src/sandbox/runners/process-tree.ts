/** Runs a program so that nothing it starts outlives it, a stop, or Hamster. */

import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import { constants } from 'node:os';
import { delimiter, resolve as resolvePath } from 'node:path';
import { hasCode } from '../../platform/errors.ts';
import { identifyProcess } from '../../platform/process-identity.ts';
import { Connection, type Streams } from './connection.ts';
import { endLocalTree, endWindowsTree } from './end-tree.ts';
import { openOutputPipes } from './pipes.ts';
import type { Exit, Launch, RunningCommand } from './runner.ts';
import { ensureWatchdog, MARK_VARIABLE, newMark, watchGroup } from './watchdog.ts';

export interface TreeOptions extends Pick<Launch, 'input' | 'onOutput'> {
  program: string;
  args: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** On Windows, passes `args` without quoting them, as CMD needs. */
  isVerbatim?: boolean;
}

const isWindows = process.platform === 'win32';

export function spawnTree(options: TreeOptions): RunningCommand {
  const mark = newMark();
  if (!isWindows) ensureWatchdog();
  const { child, streams } = startChild(options, mark);
  const connection = new Connection(options, streams);
  if (child.pid === undefined) return reportFailedStart(child, options);

  const ownExit = new Promise<number>((resolve) => {
    child.on('exit', (code, signal) =>
      resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)),
    );
  });
  const end = treeEnder(child, child.pid, mark, options);

  async function waitForAll(): Promise<Exit> {
    const code = await ownExit;
    await connection.linger();
    await end();
    await connection.close();
    return { code };
  }
  return { exited: waitForAll(), stop: () => void end() };
}

function startChild(
  { program, args, cwd, env, input, isVerbatim }: TreeOptions,
  mark: string,
): { child: ChildProcess; streams: Streams } {
  const pipes = process.platform === 'linux' ? openOutputPipes() : undefined;
  try {
    const child = spawn(program, args, {
      cwd,
      env: { ...env, [MARK_VARIABLE]: mark },
      // A session of its own has no terminal to prompt on. On Windows this would open a window.
      detached: !isWindows,
      stdio: [
        input ? 'pipe' : 'ignore',
        pipes?.stdout.writeEnd ?? 'pipe',
        pipes?.stderr.writeEnd ?? 'pipe',
      ],
      windowsHide: true,
      windowsVerbatimArguments: isVerbatim,
    });
    const stdout = pipes?.stdout.reader ?? child.stdout;
    const stderr = pipes?.stderr.reader ?? child.stderr;
    return { child, streams: { stdin: child.stdin, stdout, stderr } };
  } finally {
    for (const pipe of Object.values(pipes ?? {})) fs.closeSync(pipe.writeEnd);
  }
}

function reportFailedStart(child: ChildProcess, options: TreeOptions): RunningCommand {
  const exited = new Promise<Exit>((resolve) => {
    child.on('error', (error) => {
      const { code, message } = describeFailedStart(error, options);
      options.onOutput(Buffer.from(`${message}\n`), 'stderr');
      resolve({ code });
    });
  });
  return { exited, stop: () => {} };
}

function describeFailedStart(
  error: Error,
  { program, cwd, env }: TreeOptions,
): { code: number; message: string } {
  if (!fs.existsSync(cwd)) return { code: 126, message: `${cwd}: no such folder` };
  // One closed folder on PATH, as after `su`, makes the system report any missing program as denied.
  const places = program.includes('/') ? [cwd] : (env.PATH ?? '').split(delimiter);
  const isThere = places.some((place) => fs.existsSync(resolvePath(cwd, place, program)));
  const isMissing = hasCode(error, 'ENOENT') || (hasCode(error, 'EACCES') && !isThere);
  if (isMissing) return { code: 127, message: `${program}: command not found` };
  const cause = hasCode(error, 'EACCES') ? 'permission denied' : error.message;
  return { code: 126, message: `${program}: ${cause}` };
}

/** The tree is ended once: later, its leader's id may be another process's. */
function treeEnder(
  child: ChildProcess,
  pid: number,
  mark: string,
  { onOutput }: TreeOptions,
): () => Promise<void> {
  let ending: Promise<void> | undefined;
  // The command's own result still holds, so this failure goes with its output.
  const report = ({ message }: Error): void => {
    child.kill('SIGKILL');
    onOutput(Buffer.from(`Processes of this command may still be running. ${message}\n`), 'stderr');
  };
  if (isWindows) {
    return () =>
      (ending ??= child.exitCode === null ? endWindowsTree(pid).catch(report) : Promise.resolve());
  }
  const release = watchGroup(pid);
  const startTime = Number(identifyProcess(pid).split('-')[1]);
  return () => (ending ??= endLocalTree({ pid, startTime, mark }).catch(report).finally(release));
}
