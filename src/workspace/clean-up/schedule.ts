/** What every start does for clean-up, so it imports none of the clean-up itself. */

import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { freeBytes } from '../../platform/disk-space.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { DAY_MS } from './item.ts';

/** True at most once a day, and never on the first day. An empty file's time keeps the count. */
export function claimDailyCleanUp(stateFolder: string): boolean {
  const stamp = join(stateFolder, 'last-clean-up');
  const last = statOf(stamp)?.mtimeMs;
  if (last !== undefined && Math.abs(Date.now() - last) < DAY_MS) return false;
  makePrivateFolder(stateFolder);
  fs.writeFileSync(stamp, '');
  return last !== undefined;
}

/** Space that Hamster holds back, since on a full disk even clean-up's locks could not be made. */
const RESERVE_BYTES = 256 * 1024;
/** With less than this free, the space is of more use to the work at hand. */
const ROOMY_BYTES = 16 * RESERVE_BYTES;

function reserveFile(stateFolder: string): string {
  return join(stateFolder, 'reserve');
}

export function isShortOfSpace(stateFolder: string): boolean {
  return freeBytes(stateFolder) < ROOMY_BYTES;
}

export function keepReserve(stateFolder: string): void {
  const file = reserveFile(stateFolder);
  if (fs.existsSync(file) || isShortOfSpace(stateFolder)) return;
  // Zeros would take no space on a disk that compresses.
  fs.writeFileSync(file, randomBytes(RESERVE_BYTES));
}

export function spendReserve(stateFolder: string): void {
  fs.rmSync(reserveFile(stateFolder), { force: true });
}
