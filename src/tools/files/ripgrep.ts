import { HamsterError } from '../../platform/errors.ts';
import { startProgram } from '../../platform/program.ts';
import { describeFailure } from '../../platform/wording.ts';

/** One entry of a walk could not be read, or has vanished. The walk's own root does not match. */
const SKIPPED_ENTRY = /^\.[/\\](?!: ).+\(os error \d+\)$/s;
/** Out of memory or of descriptors, a search skips files that are readable. */
const EXHAUSTED = /\(os error (12|23|24)\)$/;
/** An ignore file above the project has a line that is no pattern. Git passes over those too. */
const BAD_IGNORE_LINE = /^.+(ignore|exclude): line \d+: /;
const MOST_FAULTS = 3;

export interface RipgrepRun {
  cwd: string;
  args: string[];
  /** What ends each record of the output. */
  separator: string;
  signal?: AbortSignal | undefined;
}

/**
 * Yields ripgrep's output a record at a time. Leaving the loop early ends the search. A search that
 * did not finish throws, since what it printed is not all that there is.
 */
export async function* ripgrep({
  cwd,
  args,
  separator,
  signal,
}: RipgrepRun): AsyncGenerator<string> {
  const { rgPath } = await import('@vscode/ripgrep');
  const allArgs = ['--no-config', '--no-ignore-messages', ...args];
  // With a pipe for its input, ripgrep would search that where it is given no path.
  const { child, ended } = startProgram(rgPath, allArgs, {
    cwd,
    signal,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr += text;
  });

  try {
    let partial = '';
    for await (const text of child.stdout.setEncoding('utf8') as AsyncIterable<string>) {
      const records = text.split(separator);
      records[0] = partial + records[0];
      partial = records.pop() ?? '';
      yield* records;
    }
    const { status, killedBy, error: cause } = await ended;
    if (cause) {
      signal?.throwIfAborted();
      throw new HamsterError(`ripgrep could not be run in ${cwd}: ${cause.message}`, {
        hint: '`hamster doctor` checks the copy that comes with Hamster.',
        cause,
      });
    }
    checkEnding(status, killedBy ?? null, stderr);
  } finally {
    child.kill();
  }
}

/** Ripgrep exits with 1 if nothing matched, and with 2 after any error, however small. */
function checkEnding(status: number | null, killedBy: string | null, stderr: string): void {
  if (status === 0 || status === 1) return;
  const messages = stderr
    .split(/^rg: /m)
    .map((message) => message.trim())
    .filter(Boolean);
  const faults = messages.filter((message) => !isHarmless(message));
  if (status === 2 && messages.length > 0 && faults.length === 0) return;
  const cause = describeFailure(faults.slice(0, MOST_FAULTS).join('\n'), status, killedBy);
  throw new HamsterError(`ripgrep failed: ${cause}`);
}

function isHarmless(message: string): boolean {
  return SKIPPED_ENTRY.test(message) ? !EXHAUSTED.test(message) : BAD_IGNORE_LINE.test(message);
}
