/** Asks GNU `find`, which reads the times of files several times faster than Node. */

import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { findProgram, requireProgram } from '../../programs.ts';
import type { Signed } from '../signature.ts';

/** Below this many folders, another `find` costs more than it saves. */
const LEAST_FOLDERS = 500;
/** Well within what Linux allows one command line. */
const MOST_CHARACTERS = 250_000;
const VANISHED = /: (No such file or directory|Not a directory)$/;

export interface Still {
  folder: string;
  stats: Signed & { dev: number };
}

/**
 * Those of `folders` that exist and hold nothing that was written after `since`. A `find` that
 * fails vouches for none, which only costs time: the caller reads all the others itself.
 */
export async function findStill(root: string, folders: string[], since: number): Promise<Still[]> {
  const characters = folders.reduce((sum, folder) => sum + folder.length, 0);
  const batches = Math.max(
    Math.min(availableParallelism(), Math.ceil(folders.length / LEAST_FOLDERS)),
    Math.ceil(characters / MOST_CHARACTERS),
  );
  const size = Math.ceil(folders.length / batches);
  const answers = Array.from({ length: batches }, (_, index) =>
    ask(root, folders.slice(index * size, (index + 1) * size), since).then(parseAnswer),
  );
  return (await Promise.all(answers)).flat();
}

/** Each path's ctime, in order. Undefined if `find` would be no quicker, or has not given them all. */
export function findTimes(root: string, paths: readonly string[]): Promise<number[] | undefined> {
  const program =
    process.platform === 'linux' && paths.length >= LEAST_FOLDERS && findProgram('find');
  if (!program) return Promise.resolve(undefined);
  const args = ['-files0-from', '-', '-maxdepth', '0', '-printf', '%C@\\n'];
  const options = { cwd: root, env: { LC_ALL: 'C' }, maxBuffer: Infinity };
  return new Promise((resolve) => {
    const { stdin } = execFile(program, args, options, (error, stdout) =>
      resolve(error ? undefined : stdout.split('\n').slice(0, -1).map(parseTime)),
    );
    stdin?.on('error', () => {}).end(`./${paths.join('\0./')}\0`);
  });
}

/** Each folder is named as `./folder/.`, so that `-name .` tells it from what is in it. */
function ask(root: string, folders: string[], since: number): Promise<string> {
  const args = [
    ...folders.map((folder) => `./${folder}/.`),
    ...['-maxdepth', '1', '(', '-name', '.', '-printf', '%H\\0%D %i %s %C@\\0'],
    ...[',', '-newerct', `@${since / 1000}`, '-printf', '%H\\0written\\0', ')'],
  ];
  const options = { cwd: root, env: { LC_ALL: 'C' }, maxBuffer: Infinity };
  return new Promise((resolve) => {
    execFile(requireProgram('find'), args, options, (error, stdout, stderr) => {
      const complaints = stderr.trimEnd().split('\n');
      const isWhole =
        !error || (error.code === 1 && complaints.every((line) => VANISHED.test(line)));
      resolve(isWhole ? stdout : '');
    });
  });
}

function parseAnswer(answer: string): Still[] {
  const still = new Map<string, Still>();
  for (const [, folder = '', facts = ''] of answer.matchAll(/\.\/([^\0]*)\/\.\0([^\0]*)\0/g)) {
    // A folder's own line comes before those of what it holds.
    if (facts === 'written') still.delete(folder);
    else still.set(folder, { folder, stats: parseStats(facts) });
  }
  return [...still.values()];
}

function parseStats(facts: string): Still['stats'] {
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
