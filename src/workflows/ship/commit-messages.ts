/**
 * Writes the messages of a ship's commits, and reads them back. Their trailers say which tasks have
 * landed.
 */

import type { Brief, Task } from '../../briefs/brief.ts';
import { askGit } from '../../platform/git.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';

const TRAILERS = { task: 'Task', brief: 'Brief', resolution: 'Plan-Issue' } as const;

const LONGEST_DESCRIPTION = 72;

/** A task's title on one line, without the ` - Notes` that Studio adds to many. */
export function titleOf({ title }: Pick<Task, 'title'>): string {
  return oneLine(title).replace(/ - notes$/i, '');
}

/**
 * The title in the form that follows a colon or a verb. A first word such as `API` or `OAuth` keeps
 * its case.
 */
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

/**
 * The message for work that has not landed. It has no trailers, since after a merge they would say
 * that the task had.
 */
export function unlandedMessage(task: Task): string {
  const subject = `wip(${task.id.toLowerCase()}): ${descriptionOf(task)}`;
  return `${subject}\n\nThis work did not land. It may be unfinished, or fail the checks.\n`;
}

function briefTrailer({ slug }: Pick<Brief, 'slug'>): string {
  return `${TRAILERS.brief}: ${oneLine(slug)}`;
}

/** A resume trusts the trailers, so no title or answer may start a line of its own. */
function oneLine(text: string): string {
  return printableLine(text.replace(/\s+/g, ' ').trim());
}

/** A commit that a ship of the brief has made. */
export interface ShippedCommit {
  id: string;
  subject: string;
  /** Display ids, the parent task's first. */
  tasks: string[];
  resolutions: string[];
  paths: string[];
}

const RECORD_START = '\x01';

/** The brief's commits, the oldest first. Without a `base`, the whole history is searched. */
export async function readShippedCommits(
  root: string,
  brief: Pick<Brief, 'slug'>,
  { base, tip }: { base: string | undefined; tip: string },
): Promise<ShippedCommit[]> {
  const trailer = briefTrailer(brief);
  const output = await askGit(root, [
    ...['log', '--reverse', '-z', '--name-only', '--no-renames', '--no-show-signature'],
    ...['--encoding=UTF-8', '--format=%x01%H%x00%B', '--fixed-strings', `--grep=${trailer}`],
    ...['--ignore-missing', tip, ...(base ? [`^${base}`] : []), '--'],
  ]);
  return output
    .toString()
    .split(RECORD_START)
    .map((record) => record.split(/\0\n?/))
    .filter(([, message]) => message?.split('\n').includes(trailer))
    .map(([id = '', message = '', ...paths]) => describeCommit(id, message, paths.filter(Boolean)));
}

export function describeCommit(id: string, message: string, paths: string[]): ShippedCommit {
  const [subject = '', ...lines] = message.split('\n');
  const valuesOf = (key: string): string[] =>
    lines.filter((line) => line.startsWith(`${key}: `)).map((line) => line.slice(key.length + 2));
  const [tasks, resolutions] = [valuesOf(TRAILERS.task), valuesOf(TRAILERS.resolution)];
  return { id, subject, tasks, resolutions, paths };
}

export function landedTasks(commits: readonly ShippedCommit[]): Set<string> {
  return new Set(commits.flatMap(({ tasks }) => tasks));
}

/** The parent task that last changed `path`. */
export function ownerOf(commits: readonly ShippedCommit[], path: string): string | undefined {
  return commits.findLast(({ tasks, paths }) => tasks.length > 0 && paths.includes(path))?.tasks[0];
}
