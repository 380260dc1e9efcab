/**
 * Finds the programs that have a file open for writing. Such a file may hold half of a save, and
 * once it is replaced or deleted, the other half goes to a file that no longer has a name.
 */

import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ExitCode, HamsterError, hasCode, unlessMissing } from './errors.ts';
import { printableLine } from './printable.ts';
import { type ProgramOptions, type ProgramResult, runProgram, runProgramSync } from './program.ts';
import { headline, listSome } from './wording.ts';

const WAIT_SECONDS = 3;
const POLL_MS = 100;
/** lsof is slow, so it is asked only about files that were written within this time. */
const LATELY_MS = 60_000;
const LSOF_TIMEOUT_MS = 10_000;
/** This many of the longest paths fit in one command line on macOS. */
const LSOF_BATCH = 500;
const MOST_LISTED = 20;

/** The files to look at, each under the name by which the user knows it. */
export type NamedFiles = ReadonlyMap<string, string>;

export interface FileWriter {
  name: string;
  /** Such as `vim (process 4312)`. */
  program: string;
}

/** No choice of side settles this, so it is not a `ConflictError`, though it exits like one. */
export class BeingWrittenError extends HamsterError {
  constructor(writers: readonly FileWriter[]) {
    const sentences = writers.map(
      ({ name, program }) => `${printableLine(name)} is open for writing in ${program}.`,
    );
    const lines = [...new Set(sentences)];
    const more = lines.length - MOST_LISTED;
    super([...lines.slice(0, MOST_LISTED), ...(more > 0 ? [`And ${more} more.`] : [])].join('\n'), {
      hint: 'That save is untouched. Let the program finish, or close it, then try again.',
      exitCode: ExitCode.conflict,
    });
  }
}

/** Without an answer, a file that changed lately cannot be taken for a finished save. */
export class UnknownWritersError extends HamsterError {
  constructor(targets: readonly WatchedFile[], problem: string) {
    const names = listSome(targets.map(({ name }) => name));
    super(`Hamster cannot tell whether a program is still writing ${names}: lsof ${problem}.`, {
      hint: 'Try again when a minute has passed since the last save, or put a working lsof on PATH.',
    });
  }
}

interface WatchedFile {
  name: string;
  file: string;
  stats: fs.BigIntStats;
}

/** Gives saves that are under way a few seconds to end. Throws if one has not. */
export async function waitForWriters(files: NamedFiles): Promise<void> {
  const deadline = process.uptime() + WAIT_SECONDS;
  for (;;) {
    const targets = targetsAmong(files);
    const writers = hasProc() ? searchProc(targets) : await askLsof(targets);
    if (writers.length === 0) return;
    if (process.uptime() > deadline) throw new BeingWrittenError(writers);
    await sleep(POLL_MS);
  }
}

/** One look, for a caller that must not yield. */
export function findWriters(files: NamedFiles): FileWriter[] {
  const targets = targetsAmong(files);
  return hasProc() ? searchProc(targets) : askLsofSync(targets);
}

export function refuseWriters(files: NamedFiles): void {
  const writers = findWriters(files);
  if (writers.length > 0) throw new BeingWrittenError(writers);
}

function targetsAmong(files: NamedFiles): WatchedFile[] {
  // Windows itself refuses to rename a file that a program has open.
  if (process.platform === 'win32') return [];
  return [...files].flatMap(([name, file]) => {
    const stats = ifVisible(() => fs.lstatSync(file, { bigint: true, throwIfNoEntry: false }));
    return stats?.isFile() ? [{ name, file, stats }] : [];
  });
}

function hasProc(): boolean {
  return process.platform === 'linux' && fs.existsSync('/proc/self/fd');
}

/** Files are matched by device and inode, since a writer may know one by another name. */
function searchProc(targets: readonly WatchedFile[]): FileWriter[] {
  if (targets.length === 0) return [];
  const keyOf = ({ dev, ino }: fs.BigIntStats): string => `${dev}:${ino}`;
  const names = new Map<string, string[]>();
  for (const { name, stats } of targets) {
    names.set(keyOf(stats), [...(names.get(keyOf(stats)) ?? []), name]);
  }

  const writers: FileWriter[] = [];
  for (const pid of fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    for (const descriptor of ifVisible(() => fs.readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const stats = statIfWritable(`/proc/${pid}/fd/${descriptor}`);
      for (const name of (stats && names.get(keyOf(stats))) ?? []) {
        const command = ifVisible(() => fs.readFileSync(`/proc/${pid}/comm`, 'utf8'));
        writers.push({ name, program: describeProgram(command, pid) });
      }
    }
  }
  return writers;
}

/** The mode of a descriptor's link shows the flags that its file was opened with. */
function statIfWritable(link: string): fs.BigIntStats | undefined {
  const mode = ifVisible(() => fs.lstatSync(link).mode) ?? 0;
  if ((mode & fs.constants.S_IWUSR) === 0) return undefined;
  try {
    return fs.statSync(link, { bigint: true });
  } catch {
    // Each target has just been examined, so a file that cannot be is none of them.
    return undefined;
  }
}

/** Undefined for what has gone meanwhile, or is closed to this user. */
function ifVisible<T>(read: () => T): T | undefined {
  try {
    return unlessMissing(read);
  } catch (error) {
    if (hasCode(error, 'EACCES', 'EPERM', 'ESRCH')) return undefined;
    throw error;
  }
}

function describeProgram(command: string | undefined, pid: string): string {
  return `${printableLine(command?.trim() || 'a program')} (process ${pid})`;
}

async function askLsof(targets: readonly WatchedFile[]): Promise<FileWriter[]> {
  const writers: FileWriter[] = [];
  for (const batch of lsofBatches(targets)) {
    writers.push(...readLsof(batch, await runProgram('lsof', lsofArguments(batch), lsofOptions())));
  }
  return writers;
}

function askLsofSync(targets: readonly WatchedFile[]): FileWriter[] {
  return lsofBatches(targets).flatMap((batch) =>
    readLsof(batch, runProgramSync('lsof', lsofArguments(batch), lsofOptions())),
  );
}

function lsofBatches(targets: readonly WatchedFile[]): WatchedFile[][] {
  const since = Date.now() - LATELY_MS;
  const recent = targets.filter(({ stats }) => Number(stats.mtimeMs) > since);
  return Array.from({ length: Math.ceil(recent.length / LSOF_BATCH) }, (_, index) =>
    recent.slice(index * LSOF_BATCH, (index + 1) * LSOF_BATCH),
  );
}

function lsofArguments(targets: readonly WatchedFile[]): string[] {
  return ['-n', '-P', '-w', '-F', 'pcfai', '--', ...targets.map(({ file }) => file)];
}

function lsofOptions(): ProgramOptions {
  // macOS keeps lsof in a folder that the PATH of an editor or a service may lack.
  const PATH = [process.env.PATH, '/usr/sbin'].filter(Boolean).join(':');
  return { env: { PATH, LC_ALL: 'C' }, timeoutMs: LSOF_TIMEOUT_MS };
}

/** Each line is one field: a process's id and command, then each descriptor's access and inode. */
function readLsof(targets: readonly WatchedFile[], result: ProgramResult): FileWriter[] {
  const { status, killedBy, error, stdout, stderr } = result;
  const ending = (error as NodeJS.ErrnoException | undefined)?.code ?? status ?? killedBy;
  // lsof exits with 1 both when it fails and when one of the files is not open.
  if (ending !== 0 && (ending !== 1 || stderr.trim() !== '')) {
    const failure = `failed (${headline(stderr, 200) || ending})`;
    throw new UnknownWritersError(targets, ending === 'ENOENT' ? 'is not installed' : failure);
  }
  const writers: FileWriter[] = [];
  const fields = new Map<string, string>();
  for (const line of stdout.toString().split('\n')) {
    fields.set(line.charAt(0), line.slice(1));
    if (line.startsWith('f')) fields.delete('a');
    if (!line.startsWith('i') || !/[wu]/.test(fields.get('a') ?? '')) continue;
    const program = describeProgram(fields.get('c'), fields.get('p') ?? '');
    const open = targets.filter(({ stats }) => `i${stats.ino}` === line);
    writers.push(...open.map(({ name }) => ({ name, program })));
  }
  return writers;
}
