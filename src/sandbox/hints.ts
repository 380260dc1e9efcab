/** What to tell the model about a failure that the view or the jail may have caused. */

import { posix } from 'node:path';
import { listSome } from '../platform/wording.ts';
import type { Exit, RunnerName } from './runners/runner.ts';
import type { CommandResult, Isolation, SandboxOptions } from './sandbox-api.ts';

export const NETWORK_FAILURE =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|network is unreachable|could not resolve|name resolution|bad address/i;

export const MISSING = /ENOENT|no such file|not found|cannot find|does not exist|not permitted/i;

type Limit = NonNullable<Exit['limit']>;

const LIMITS: Record<Limit, string> = {
  memory: 'using too much memory',
  processes: 'starting too many processes',
};

const LIMIT_SETTINGS: Partial<Record<RunnerName, Record<Limit, string>>> = {
  bubblewrap: { memory: 'bubblewrap.memoryMb', processes: 'bubblewrap.processes' },
  docker: { memory: 'docker.memory', processes: 'docker.processes' },
};

export interface Circumstances {
  isolation: Isolation;
  options: SandboxOptions;
  hasNetwork?: boolean | undefined;
  /** The secret files that the view lacked. */
  hidden: readonly string[];
}

export class Hints {
  private readonly named = new Set<string>();

  /** Each hidden file is named once: after every failing test, it would pass for the cause. */
  about(result: CommandResult, circumstances: Circumstances): string[] {
    const hasFailed = result.code !== 0 && result.ending === 'exited' && !result.limit;
    // A failure in a pipeline, as in `npm test | tail`, does not show in the exit code.
    const isMissed = (path: string): boolean =>
      MISSING.test(result.output) && result.output.includes(posix.basename(path));
    const hidden = circumstances.hidden.filter(
      (path) => !this.named.has(path) && (hasFailed || isMissed(path)),
    );
    for (const path of hidden) this.named.add(path);
    return hintsFor(result, { ...circumstances, hidden });
  }
}

function hintsFor(
  { code, ending, limit, output }: CommandResult,
  { isolation, options: { settings }, hasNetwork, hidden }: Circumstances,
): string[] {
  const isOverlay = isolation.view === 'overlay';
  const isOffline = isolation.isJail && !hasNetwork;
  const hints: [applies: boolean, text: string][] = [
    [
      ending === 'output-limit',
      `Stopped after ${settings.maxOutputMb} MB of output. The setting maxOutputMb raises the limit.`,
    ],
    [
      isOverlay && /EXDEV|cross-device link/i.test(output),
      "This view cannot rename one of the project's folders in one step. Use `mv`, then `git add -A`.",
    ],
    [
      isOverlay && /EOVERFLOW|Value too large for defined data type/.test(output),
      'This view cannot change files of another owner or group. HAMSTER_VIEW=clone can.',
    ],
    [
      code !== 0 && isOffline && NETWORK_FAILURE.test(output),
      'The command had no network. Ask for it if the command needs it.',
    ],
    [
      hidden.length > 0,
      `Hidden from commands: ${listSome(hidden)}. The user can list a file under "reveal" in the settings.`,
    ],
  ];
  const fitting = hints.filter(([applies]) => applies).map(([, text]) => text);
  return limit ? [limitHint(isolation.runner, limit), ...fitting] : fitting;
}

function limitHint(runner: RunnerName, limit: Limit): string {
  const setting = LIMIT_SETTINGS[runner]?.[limit];
  const remedy = setting ? ` The setting ${setting} raises the limit.` : '';
  return `Stopped for ${LIMITS[limit]}.${remedy}`;
}
