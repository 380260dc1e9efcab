/** What ship calls its branch and its commits. */

import type { Brief, Task } from '../../briefs/brief.ts';
import { allTasks, splitId } from '../../briefs/brief.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';

export const TRAILERS = { task: 'Task', brief: 'Brief', resolution: 'Plan-Issue' } as const;

/** Short enough that the lock beside the branch's file is still a legal name, in any script. */
const LONGEST_SLUG = 56;
const LONGEST_DESCRIPTION = 72;

export function branchNameOf(brief: Brief): string {
  const [lowest] = allTasks(brief).toSorted((a, b) => splitId(a.id).number - splitId(b.id).number);
  const words = `${lowest?.id ?? ''}-${[...brief.slug].slice(0, LONGEST_SLUG).join('')}`;
  return `feature/${words
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_]+/gu, '-')
    .replace(/^-|-$/g, '')}`;
}

/** A task's title as people would say it: Studio ends many with ` - Notes`. */
export function titleOf({ title }: Pick<Task, 'title'>): string {
  return oneLine(title).replace(/ - notes$/i, '');
}

/** The title, to follow a colon or a verb. A first word such as `API` or `OAuth` keeps its case. */
export function descriptionOf(task: Pick<Task, 'title'>): string {
  const title = titleOf(task).replace(/\.$/, '');
  const lowered = title.replace(/^\p{Lu}\p{Ll}*(?= |$)/u, (word) => word.toLowerCase());
  return headline(lowered, LONGEST_DESCRIPTION);
}

export interface CommitText {
  type: 'feat' | 'fix' | 'refactor' | 'chore';
  description: string;
  brief: Pick<Brief, 'slug'>;
  /** Display ids. The first is the subject's scope. */
  tasks: readonly string[];
  resolutions?: readonly string[];
}

export function commitMessage(text: CommitText): string {
  const { type, description, brief, tasks, resolutions = [] } = text;
  const scope = tasks[0] ? `(${tasks[0].toLowerCase()})` : '';
  const trailers = [
    ...resolutions.map((resolution) => `${TRAILERS.resolution}: ${oneLine(resolution)}`),
    ...[...new Set(tasks)].map((id) => `${TRAILERS.task}: ${id}`),
    briefTrailer(brief),
  ];
  return `${type}${scope}: ${oneLine(description)}\n\n${trailers.join('\n')}\n`;
}

/** It has no trailers: if it were merged, they would say that the task had landed. */
export function unlandedMessage(task: Task): string {
  const subject = `wip(${task.id.toLowerCase()}): ${descriptionOf(task)}`;
  return `${subject}\n\nThis work did not land. It may be unfinished, or fail the checks.\n`;
}

export function briefTrailer({ slug }: Pick<Brief, 'slug'>): string {
  return `${TRAILERS.brief}: ${oneLine(slug)}`;
}

/** Resume trusts the trailers, so no title or answer may start a line of its own. */
function oneLine(text: string): string {
  return printableLine(text.replace(/\s+/g, ' ').trim());
}
