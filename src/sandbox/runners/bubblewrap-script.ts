/** The script with which a standing shell runs bubblewrap, and then prints its exit code. */

import { requireProgram } from '../programs.ts';
import { quoteWord } from './shell.ts';

/** Paths that need no quoting. All but the filter are named pipes. */
export interface JailFiles {
  stdin: string;
  stdout: string;
  stderr: string;
  /** Where bubblewrap names the jail's first process. */
  report: string;
  filter: string;
}

interface Jail {
  options: string[];
  command: string[];
  files: JailFiles;
  hasInput: boolean;
  hasFilter: boolean;
}

/** Has the kernel pick the jail first when memory runs out. */
const RAISE_OOM_SCORE = 'echo 1000 2>/dev/null >/proc/self/oom_score_adj';
/** Into an unnamed pipe: opening a named one as `/dev/stdin` would hang once the input has ended. */
const RELAY_INPUT = '(exec 7<&0; cat <&7 &) |';

/**
 * The options hold variables, so they go through a pipe: any user can read a command line. All
 * three of the shell's own streams are replaced, since its input runs commands outside the jail.
 */
export function jailScript({ options, command, files, hasInput, hasFilter }: Jail): string {
  const bubblewrap = [
    ...[quoteWord(requireProgram('bwrap')), '--args 8', `--info-fd 9 9>${files.report}`],
    ...(hasFilter ? [`--seccomp 6 6<${files.filter}`] : []),
  ];
  return `printf '%s\\0' ${spell(options)} | {
exec 8<&0 <${hasInput ? files.stdin : '/dev/null'} >${files.stdout} 2>${files.stderr}
${RAISE_OOM_SCORE}
${hasInput ? RELAY_INPUT : ''} exec ${bubblewrap.join(' ')} -- ${spell(command)}
}; echo $?`;
}

function spell(words: string[]): string {
  return words.map(quoteWord).join(' ');
}
