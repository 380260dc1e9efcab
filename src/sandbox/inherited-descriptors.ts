/**
 * Keeps from a jail the descriptors that Hamster's own parent left open, such as an editor's logs
 * and sockets. Node stops only low numbers from passing to a child, and bubblewrap none.
 */

import fs from 'node:fs';
import { unlessMissing } from '../platform/errors.ts';

const CLOSE_ON_EXEC = 0o2000000;

let covers: (number | 'ignore')[] | undefined;

/** What follows the standard three in `stdio`. Node cannot close one, so each becomes `/dev/null`. */
export function coverInheritedDescriptors(): (number | 'ignore')[] {
  // All that Node opens later is closed when a child starts.
  covers ??= makeCovers(fs.readdirSync('/proc/self/fd').map(Number).filter(passesToChildren));
  return covers;
}

function passesToChildren(descriptor: number): boolean {
  const facts = unlessMissing(() => fs.readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'));
  const flags = /^flags:\s+(\d+)/m.exec(facts ?? '')?.[1];
  return descriptor > 2 && flags !== undefined && !(Number.parseInt(flags, 8) & CLOSE_ON_EXEC);
}

function makeCovers(inherited: number[]): (number | 'ignore')[] {
  if (inherited.length === 0) return [];
  const nothing = fs.openSync('/dev/null', 'r');
  return Array.from({ length: Math.max(...inherited) - 2 }, (_, index) =>
    inherited.includes(index + 3) ? nothing : 'ignore',
  );
}
