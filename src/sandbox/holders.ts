/**
 * Starts the shells that hold namespaces. Each serves one, once. A process that runs many commands
 * starts the next one's while it waits for the last.
 */

import fs from 'node:fs';
import { SCRATCH } from './overlays.ts';
import { requireProgram } from './programs.ts';
import { StandingShell } from './standing-shell.ts';

/** A spare keeps its copy of each mount in use, even of a disk that the user has since ejected. */
const SPARE_MS = 60_000;

/**
 * Bubblewrap rather than `unshare`: it raises the loopback, and one AppArmor profile covers all.
 * With `--die-with-parent` it would end before Hamster's pipes close, which a starting jail relies on.
 */
const ARGUMENTS = [
  ...['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL'],
  ...['--unshare-net', '--dev-bind', '/', '/', '--tmpfs', SCRATCH, '--'],
];

let spare: { shell: StandingShell; facts: string; expiry: NodeJS.Timeout } | undefined;
let taken = 0;

/** A shell in a new namespace, which sees the mounts that this process sees. */
export function takeHolder(): StandingShell {
  taken++;
  if (!spare?.shell.isFree || spare.facts !== readFacts()) dropSpare();
  const shell = spare?.shell ?? startHolder();
  clearTimeout(spare?.expiry);
  spare = undefined;
  shell.keepProcessAlive(true);
  return shell;
}

/** For a moment with nothing else to do. One command alone is no sign that another will follow. */
export function startSpareHolder(): void {
  if (spare || taken < 2) return;
  try {
    const facts = readFacts();
    spare = { shell: startHolder(), facts, expiry: setTimeout(dropSpare, SPARE_MS).unref() };
    spare.shell.keepProcessAlive(false);
  } catch {
    // The command that needs a holder will meet the same error, and report it.
  }
}

function dropSpare(): void {
  clearTimeout(spare?.expiry);
  void spare?.shell.close();
  spare = undefined;
}

function startHolder(): StandingShell {
  return new StandingShell([requireProgram('bwrap'), ...ARGUMENTS]);
}

/** What a holder takes from this process, as it was when it started. */
function readFacts(): string {
  return `${process.env.PATH}\n${process.umask()}\n${fs.readFileSync('/proc/self/mountinfo', 'latin1')}`;
}
