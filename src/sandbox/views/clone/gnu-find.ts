/** Asks GNU `find`, which reads the times of files several times faster than Node. */

import { availableParallelism } from 'node:os';
import type { Signed } from '../../../draft/files/signature.ts';
import { runProgram } from '../../../platform/program.ts';
import { findProgram, requireProgram } from '../../programs.ts';

/** Below this many folders, another `find` costs more than it saves. */
const LEAST_FOLDERS = 500;
/** Well within what Linux allows one command line. */
const MOST_CHARACTERS = 250_000;
const ENV = { LC_ALL: 'C' };
const VANISHED = /: (No such file or directory|Not a directory)$/;

export interface UnwrittenFolder {
  folder: string;
  stats: Signed & { dev: number };
}

/**
 * Those of `folders` that exist and hold nothing that was written after `since`. If `find` fails,
 * there are none, which only costs time: the caller reads all other folders itself.
 */
export async function findUnwrittenFolders(
  root: string,
  folders: string[],
  since: number,
): Promise<UnwrittenFolder[]> {
  const characters = folders.reduce((sum, folder) => sum + folder.length, 0);
  const batches = Math.max(
    Math.min(availableParallelism(), Math.ceil(folders.length / LEAST_FOLDERS)),
    Math.ceil(characters / MOST_CHARACTERS),
  );
  const size = Math.ceil(folders.length / batches);
  const answers = Array.from({ length: batches }, (_, index) =>
    runFind(root, folders.slice(index * size, (index + 1) * size), since).then(parseAnswer),
  );
  return (await Promise.all(answers)).flat();
}

/**
 * Each path's ctime, in order. Undefined if `find` would be no quicker, or has not given them all.
 */
export async function findTimes(
  root: string,
  paths: readonly string[],
): Promise<number[] | undefined> {
  const program =
    process.platform === 'linux' && paths.length >= LEAST_FOLDERS && findProgram('find');
  if (!program) return undefined;
  const args = ['-files0-from', '-', '-maxdepth', '0', '-printf', '%C@\\n'];
  const input = `./${paths.join('\0./')}\0`;
  const { status, stdout } = await runProgram(program, args, { cwd: root, env: ENV, input });
  return status === 0 ? stdout.toString().split('\n').slice(0, -1).map(parseTime) : undefined;
}

/** Each folder is named as `./folder/.`, so that `-name .` tells it from what is in it. */
async function runFind(root: string, folders: string[], since: number): Promise<string> {
  const args = [
    ...folders.map((folder) => `./${folder}/.`),
    ...['-maxdepth', '1', '(', '-name', '.', '-printf', '%H\\0%D %i %s %C@\\0'],
    ...[',', '-newerct', `@${since / 1000}`, '-printf', '%H\\0written\\0', ')'],
  ];
  const options = { cwd: root, env: ENV };
  const { status, stdout, stderr } = await runProgram(requireProgram('find'), args, options);
  const complaints = stderr.trimEnd().split('\n');
  const isComplete = status === 0 || (status === 1 && complaints.every((it) => VANISHED.test(it)));
  return isComplete ? stdout.toString() : '';
}

function parseAnswer(answer: string): UnwrittenFolder[] {
  const unwritten = new Map<string, UnwrittenFolder>();
  for (const [, folder = '', facts = ''] of answer.matchAll(/\.\/([^\0]*)\/\.\0([^\0]*)\0/g)) {
    // A folder's own line comes before those of what it holds.
    if (facts === 'written') unwritten.delete(folder);
    else unwritten.set(folder, { folder, stats: parseStats(facts) });
  }
  return [...unwritten.values()];
}

function parseStats(facts: string): UnwrittenFolder['stats'] {
  const [dev, ino, size, time = ''] = facts.split(' ');
  return { dev: Number(dev), ino: Number(ino), size: Number(size), ctimeMs: parseTime(time) };
}

/** The time is worked out as Node does it, so that both give one signature. */
function parseTime(time: string): number {
  const point = time.indexOf('.');
  return (
    Number(time.slice(0, point)) * 1000 + Number(time.slice(point + 1, point + 10)) / 1_000_000
  );
}
