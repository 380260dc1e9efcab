/** Where drafts end with the ship, as in a delivery, work that has not landed is kept as a commit. */

import { listSome } from '../../platform/wording.ts';
import type { Bench } from './build-task.ts';
import { sift } from './land.ts';
import { partOf } from './layers.ts';
import { findLeaks, maskLeaks } from './leaks.ts';
import { unlandedMessage } from './names.ts';
import type { Run } from './run.ts';

/**
 * The commit is unchecked, and follows the one that the work was done on. Returns what was left out
 * of it, each as a phrase.
 */
export async function keepUnlanded(run: Run, { task, fork }: Bench): Promise<string[]> {
  const { work, parent } = fork;
  if (!run.takeUnlanded || work.size === 0) return [];
  const { taken, reasons } = await sift(run, work);
  const leaks = await findLeaks(run, taken);
  const masked = maskLeaks(run, taken, leaks);
  const unmasked = leaks.size > 0 ? await findLeaks(run, masked) : leaks;
  const kept = partOf(masked, (path) => !unmasked.has(path));
  if (kept.size > 0) {
    const { id } = await run.committer.commit(parent, kept, unlandedMessage(task));
    await run.takeUnlanded(task.id, id);
  }
  const altered = [...leaks.keys()].filter((path) => kept.has(path));
  if (unmasked.size > 0)
    reasons.push(`${listSome([...unmasked.keys()], 20)} (the value of a variable)`);
  if (altered.length > 0) reasons.push(`the secret values in ${listSome(altered, 20)} (masked)`);
  return reasons;
}
