import { ExitCode, HamsterError } from '../../platform/errors.ts';
import { count, listSome } from '../../platform/wording.ts';

/** Lines of the user's file, from 1, both ends included. */
export interface LineRange {
  start: number;
  end: number;
}

export type ConflictCause =
  | { reason: 'lines'; lines: LineRange[] }
  | { reason: 'blocked'; by: string[] }
  | {
      reason:
        | 'whole-file'
        | 'deleted-by-you'
        | 'changed-by-you'
        | 'unknown-base'
        | 'unreadable'
        | 'just-saved';
    };

export type Conflict = ConflictCause & { path: string };

/** How to settle a conflict: keep the project's side, or take the draft's. */
export type Side = 'mine' | 'draft';

/** In a draft, both sides can also be kept between conflict markers, to be edited. */
export type Resolution = Side | 'both';

const MOST_LISTED = 50;

export class ConflictError extends HamsterError {
  readonly conflicts: Conflict[];

  constructor(conflicts: Conflict[], hint: string) {
    const lines = conflicts.slice(0, MOST_LISTED).map((item) => `  ${describeConflict(item)}`);
    if (conflicts.length > MOST_LISTED) lines.push(`  and ${conflicts.length - MOST_LISTED} more`);
    const title = `${count(conflicts.length, 'conflict')}, so nothing was written:`;
    super([title, ...lines].join('\n'), { hint, exitCode: ExitCode.conflict });
    this.conflicts = conflicts;
  }
}

export function describeConflict(conflict: Conflict): string {
  return `${conflict.path}: ${describeClash(conflict)}`;
}

function describeClash(clash: ConflictCause): string {
  switch (clash.reason) {
    case 'lines':
      return `both sides changed ${listSome(clash.lines.map(describeRange))}`;
    case 'blocked':
      return `your project has ${listSome(clash.by, 3)} in its way`;
    case 'whole-file':
      return 'both sides changed it, and it cannot be merged by lines';
    case 'deleted-by-you':
      return 'it has been deleted from your project';
    case 'changed-by-you':
      return 'it would be deleted, but it has changed in your project';
    case 'unknown-base':
      return 'a command changed it over or during a save of yours';
    case 'unreadable':
      return 'your version is too large or cannot be read, so only yours can stay';
    case 'just-saved':
      return 'it was saved while Hamster was writing';
  }
}

function describeRange({ start, end }: LineRange): string {
  return start === end ? `line ${start}` : `lines ${start}-${end}`;
}
