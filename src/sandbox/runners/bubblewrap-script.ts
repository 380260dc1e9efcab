/** The script with which a standing shell runs bubblewrap, and then prints its exit code. */

import { HamsterError } from '../../platform/errors.ts';
import { requireProgram } from '../programs.ts';
import { quoteWord } from './shell.ts';

/** Paths that need no quoting. The first four are named pipes. */
export interface JailFiles {
  stdin: string;
  stdout: string;
  stderr: string;
  /** Bubblewrap names the jail's first process there, and closes it as it exits. */
  status: string;
  /** They hold variables, which any user could read on a command line. */
  options: string;
  filter: string;
}

interface Jail {
  command: string[];
  files: JailFiles;
  hasInput: boolean;
  hasFilter: boolean;
}

/** Has the kernel pick the jail first when memory runs out. */
const RAISE_OOM_SCORE = 'echo 1000 2>/dev/null >/proc/self/oom_score_adj';

/** The content of the options file. A NUL inside one would start another option. */
export function encodeOptions(options: string[]): string {
  if (options.some((option) => option.includes('\0'))) {
    throw new HamsterError("A command's variables and folders cannot hold a NUL character.");
  }
  return options.map((option) => `${option}\0`).join('');
}

/**
 * All three of the shell's own streams are replaced, so that the jail cannot speak for it. Its first
 * process finds the status pipe on descriptor 6, and must close that.
 */
export function jailScript({ command, files, hasInput, hasFilter }: Jail): string {
  const bubblewrap = [
    quoteWord(requireProgram('bwrap')),
    `--args 8 8<${files.options}`,
    '--json-status-fd 9',
    ...(hasFilter ? [`--seccomp 7 7<${files.filter}`] : []),
    ...['--', ...command.map(quoteWord)],
  ];
  const outputs = `exec 9>${files.status} 6>&9 >${files.stdout} 2>${files.stderr}`;
  const jail = `(${outputs}; ${RAISE_OOM_SCORE}; exec ${bubblewrap.join(' ')})`;
  // Through an unnamed pipe: opening a named one as `/dev/stdin` hangs once the input has ended.
  return `${hasInput ? `{ cat | ${jail}; } <${files.stdin}` : `${jail} </dev/null`}; echo $?`;
}
