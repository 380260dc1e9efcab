/** The commits that ships of a brief have made. Their trailers say which tasks have landed. */

import type { Brief } from '../../../briefs/brief.ts';
import { askGit } from '../../../platform/git.ts';
import { briefTrailer, TRAILERS } from '../names.ts';

export interface ShippedCommit {
  id: string;
  subject: string;
  /** The parent task first. */
  tasks: string[];
  resolutions: string[];
  paths: string[];
}

const START = '\x01';

/** The oldest first. Without a `base`, all of the history is searched. */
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
    .split(START)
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
