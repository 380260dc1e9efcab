/** Starts a program that reads a mirror: in this system's jail if it has one, with no network. */

import fs from 'node:fs';
import { join } from 'node:path';
import { HamsterError } from '../platform/errors.ts';
import { removeTree } from '../platform/remove-tree.ts';
import { probeRunner, runnerContextOf } from './isolation.ts';
import { bubblewrapRunner } from './runners/bubblewrap.ts';
import { JAIL_TEMP } from './runners/bubblewrap-mounts.ts';
import { hostRunner } from './runners/host.ts';
import type { JailLaunch, Launch, RunnerKind, StartedCommand } from './runners/runner.ts';
import { seatbeltRunner } from './runners/seatbelt.ts';
import type { SandboxOptions } from './sandbox-api.ts';

/** Docker is left out: a language server is a program of this machine, which an image lacks. */
const JAILS: Partial<Record<NodeJS.Platform, RunnerKind>> = {
  linux: bubblewrapRunner,
  darwin: seatbeltRunner,
};

const REWRITTEN = 'rewritten';

export interface MirrorReader extends Pick<Launch, 'input' | 'onOutput' | 'variables'> {
  command: readonly string[];
  mirror: {
    root: string;
    /** The folders outside the mirror that its links lead into. */
    lent: string[];
    /** Turns a file into a link to a copy, which the program sees at `seenAt`. */
    divert(path: string, copy: string, seenAt: string): void;
  };
  /** Where the program is installed. */
  installs: readonly string[];
  /** The project paths of files that it must be able to write, such as a lock file. */
  rewrites: readonly string[];
  /** The folder that holds all that the program writes. */
  folder: string;
}

export async function chooseConfinement(options: SandboxOptions): Promise<RunnerKind> {
  const { runner: named } = options.settings;
  const jail = JAILS[process.platform];
  if (named === 'host' || !jail) return hostRunner;

  const probe = await probeRunner(jail, runnerContextOf(options));
  if (probe.works) return jail;
  if (named !== jail.name) return hostRunner;
  throw new HamsterError(`The ${named} runner does not work here: ${probe.reason}`);
}

/** The temporary folder of a reader, at the path where it sees it. */
export function tempFolderOf(kind: RunnerKind, folder: string): string {
  return kind.name === 'bubblewrap' ? JAIL_TEMP : join(folder, 'tmp');
}

export function startReader(
  kind: RunnerKind,
  options: SandboxOptions,
  { command, mirror, installs, rewrites, folder, ...streams }: MirrorReader,
): Promise<StartedCommand> {
  // Mount points are made in it, and the last reader may have left links there.
  removeTree(join(folder, 'empty'));
  const within = (name: string): string => {
    fs.mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  };
  removeTree(join(folder, 'tmp', REWRITTEN));
  for (const [index, path] of rewrites.entries()) {
    const copy = join(within(`tmp/${REWRITTEN}`), `${index}`);
    if (kind.isJail)
      mirror.divert(path, copy, join(tempFolderOf(kind, folder), REWRITTEN, `${index}`));
  }
  const runner = kind.create({
    ...runnerContextOf(options),
    // The files and services that the user allowed are for commands only.
    settings: {
      ...options.settings,
      reveal: [mirror.root, ...mirror.lent, ...installs],
      services: [],
    },
    projectRoot: within('empty'),
    tempFolder: within('tmp'),
    homeFolder: within('home'),
  });
  // A jail's view is writable, so it gets an empty one, and sees the mirror read-only.
  const place = kind.isJail
    ? {
        command: ['/bin/sh', '-c', 'cd "$0" && exec "$@"', mirror.root, ...command],
        viewFolder: within('empty'),
      }
    : { command, viewFolder: mirror.root };
  const closed = { network: false, publish: [], startFolder: '' };
  // A project under `/opt` or `/usr` would otherwise show with the system, secret files and all.
  const alsoShown = [{ folder: within('empty'), at: options.draft.project.original.root }];
  const cacheFolder = within('caches');
  const launch: JailLaunch = { ...streams, ...place, ...closed, alsoShown, cacheFolder };
  return runner.start(launch);
}
