import type { Brief } from '../../briefs/brief.ts';
import { isFinished } from '../../briefs/brief.ts';
import { listSome } from '../../platform/wording.ts';
import { landedTasks, readShippedCommits } from './git/shipped-commits.ts';
import type { Journal } from './journal.ts';

/**
 * Statuses outlive a branch that is deleted or reset. It is only a warning, since a squash merge
 * can keep the work and drop the trailers.
 */
export async function describeVanished(
  root: string,
  brief: Brief,
  journal: Journal | undefined,
  tip: string,
): Promise<string | undefined> {
  const shipped = new Set(journal?.all('shelf').flatMap(({ task, draft }) => (draft ? [] : task)));
  const marked = brief.tasks.filter((task) => shipped.has(task.id) && isFinished(task));
  if (marked.length === 0) return undefined;

  const range = { base: journal?.header.base, tip };
  const present = landedTasks(await readShippedCommits(root, brief, range));
  const ids = marked.map(({ id }) => id).filter((id) => !present.has(id));
  if (ids.length === 0) return undefined;
  return `Marked done by an earlier ship, but in no commit here: ${listSome(ids)}. Unless that work was merged some other way, set the status to todo to have it built again.`;
}
