import { spawn } from 'node:child_process';
import { HamsterError } from './errors.ts';

/** Variables that point git at a repository other than the one it is started in. */
const LOCATING_VARIABLES = new Set([
  'GIT_ALTERNATE_OBJECT_DIRECTORIES',
  'GIT_CEILING_DIRECTORIES',
  'GIT_COMMON_DIR',
  'GIT_CONFIG',
  'GIT_DIR',
  'GIT_GRAFT_FILE',
  'GIT_INDEX_FILE',
  'GIT_NAMESPACE',
  'GIT_OBJECT_DIRECTORY',
  'GIT_PREFIX',
  'GIT_SHALLOW_FILE',
  'GIT_WORK_TREE',
]);

export const SUBMODULE_MODE = '160000';

export function withoutGitLocation(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATING_VARIABLES.has(name)));
}

export interface GitResult {
  /** Null when git is not installed or was killed. */
  status: number | null;
  stdout: Buffer;
  stderr: string;
}

export interface GitOptions {
  input?: Buffer | string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal | undefined;
}

/** Runs git in `folder`, without the index refresh and the monitor that a query would start. */
export function runGit(
  folder: string,
  args: string[],
  { input = '', env, signal }: GitOptions = {},
): Promise<GitResult> {
  return new Promise((resolve) => {
    const child = spawn('git', ['-c', 'core.fsmonitor=false', ...args], {
      cwd: folder,
      signal,
      env: { ...withoutGitLocation(process.env), GIT_OPTIONAL_LOCKS: '0', ...env },
    });
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    // Git may exit before it has read its input; its status tells why.
    child.stdin.on('error', () => {}).end(input);
    child.on('error', (error) => {
      resolve({ status: null, stdout: Buffer.alloc(0), stderr: error.message });
    });
    child.on('close', (status) => {
      resolve({ status, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() });
    });
  });
}

export interface AskOptions extends GitOptions {
  /** The exit codes besides 0 that are an answer, as 1 is "none" for `grep` and `check-ignore`. */
  answers?: readonly number[];
}

/** The output of a git command. A git that fails, dies or is missing has given no answer. */
export async function askGit(
  folder: string,
  args: string[],
  { answers = [], ...options }: AskOptions = {},
): Promise<Buffer> {
  const { status, stdout, stderr } = await runGit(folder, args, options);
  if (status === 0 || (status !== null && answers.includes(status))) return stdout;
  if (status === null) {
    throw new HamsterError(`git could not be run: ${stderr}`, {
      hint: 'Check that it is installed.',
    });
  }
  throw new HamsterError(`git ${args[0]} failed:\n${stderr.trim()}`);
}

/** Records end in NUL, as with git's `-z`. */
export function joinRecords(records: readonly string[]): string {
  return records.map((record) => `${record}\0`).join('');
}

export function splitRecords(output: Buffer): string[] {
  return output.toString().split('\0').slice(0, -1);
}
