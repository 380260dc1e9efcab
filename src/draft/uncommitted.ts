/**
 * Whether a change throws away work that the user has not committed. Each hunk is judged by itself,
 * and by its words: a formatter or a rename rewrites the user's lines, and loses none of them.
 */

import { findChangedLines } from './merge/changed-lines.ts';
import { hasLines, isBinary, splitLines } from './text.ts';

/** One file's versions. Undefined stands for no file. */
export interface FileVersions {
  committed: Buffer | undefined;
  /** With the user's work in it. */
  before: Buffer | undefined;
  after: Buffer | undefined;
}

export interface ChangeContext {
  /** What made the change. Without it, nothing is excused on its account. */
  command?: string | undefined;
  /** Whether the author had read all of `before`. Then only going back to the commit is a loss. */
  isKnown?: boolean;
  /** The other files that changed with it, to which the work may have been moved. */
  others(): Iterable<Pick<FileVersions, 'before' | 'after'>>;
}

/** Lines `start` to `end` of one version, the end excluded, gave way to `added`. */
interface LineChange {
  start: number;
  end: number;
  addedStart: number;
  removed: string[];
  added: string[];
}

/** The share of the user's words, or lines, that must still be there. */
const ENOUGH = 0.6;
/** Words and operators. Quotes, brackets and separators are a formatter's to change. */
const WORD = /[\w\x80-\xff]+|[<>=!&|+*/%^~?-]+/g;
/** Two lines of prose have the same shape by chance. */
const CODE_SIGN = /[(={;"`]|x\[|x\.x|'x*[./]/;

export function dropsUncommitted(versions: FileVersions, context: ChangeContext): boolean {
  const { before, after } = versions;
  const committed = before && versions.committed && withEndingsOf(before, versions.committed);
  // The user's deletion is undone if the committed file comes back.
  if (!before) return !!after && !!versions.committed?.equals(after);
  if (committed?.equals(before) || after?.equals(before)) return false;

  const isReset = after && committed ? after.equals(committed) : !after;
  const { command } = context;
  const mayBeGit = command === undefined || /\bgit\b/.test(command);
  const isKnown = !!context.isKnown && !isReset && !mayBeGit;
  const sides = [committed, before, after].map((side) => side ?? Buffer.alloc(0));
  const [old = [], mine = [], now = []] = sides.every(hasLines) ? sides.map(splitLines) : [];
  const [work, change] = [hunksBetween(old, mine), hunksBetween(mine, now)];
  // Files that cannot be compared are no proof that nothing was lost.
  if (!work?.length || !change) {
    const start = before.subarray(0, Math.ceil(before.length * ENOUGH));
    const isSuccessor = (other: Pick<FileVersions, 'after'>): boolean =>
      !!other.after?.subarray(0, start.length).equals(start);
    return !isKnown && ![...context.others()].some(isSuccessor);
  }

  const detector = new LossDetector({
    mine,
    now,
    change,
    command: mayBeGit ? '' : command,
    context,
  });
  // A script may run git too, and then all of the work goes with nothing in its place.
  const isBlind = !isKnown || work.every((hunk) => detector.isTakenOut(hunk));
  return work.some(
    (hunk) => detector.isReverted(hunk, mayBeGit) || (isBlind && detector.isErased(hunk)),
  );
}

interface LossEvidence {
  mine: string[];
  now: string[];
  change: LineChange[];
  command: string;
  context: ChangeContext;
}

class LossDetector {
  private readonly evidence: LossEvidence;
  private readonly addedWords: Set<string>;
  private readonly wordsNow: Set<string>;
  private readonly commandWords: Set<string>;
  /** How many more of each line the file has now. */
  private readonly gained = new Map<string, number>();
  /** The hunk of the change that removed each of the user's lines, if one did. */
  private readonly removers: (LineChange | undefined)[] = [];
  private elsewhere: { before: string; after: string }[] | undefined;

  constructor(evidence: LossEvidence) {
    const { change, now, command } = evidence;
    this.evidence = evidence;
    this.addedWords = wordsIn(change.flatMap(({ added }) => added));
    this.wordsNow = wordsIn(now);
    this.commandWords = wordsIn([command]);
    const count = (line: string, step: number): unknown =>
      this.gained.set(line, (this.gained.get(line) ?? 0) + step);
    for (const hunk of change) {
      for (const line of hunk.added) count(line, 1);
      for (const line of hunk.removed) count(line, -1);
      for (let line = hunk.start; line < hunk.end; line++) this.removers[line] = hunk;
    }
  }

  /** Whether the lines that the user replaced or deleted are back. */
  isReverted(hunk: LineChange, mayBeGit: boolean): boolean {
    const replaced = hunk.removed.filter((line) => wordsIn([line]).size > 0);
    if (replaced.length === 0 || replaced.some((line) => (this.gained.get(line) ?? 0) <= 0)) {
      return false;
    }
    if (hunk.added.length > 0 && this.goneFrom(hunk).size === 0) return false;
    // A formatter, too, may take back a change that was only one of layout.
    return mayBeGit || squeeze(hunk.removed) !== squeeze(hunk.added);
  }

  isTakenOut({ addedStart, added }: LineChange): boolean {
    return added.every((_, index) => this.removers[addedStart + index]?.added.length === 0);
  }

  /** Whether lines that the user wrote are gone, with nothing like them in their place. */
  isErased(hunk: LineChange): boolean {
    const committedWords = wordsIn(hunk.removed);
    return [...this.goneFrom(hunk)].some(([remover, lines]) => {
      const fresh = [...wordsIn(lines)].filter((word) => !committedWords.has(word));
      // Signs may be mere markup, so they count only where they are all that the user changed.
      const own = fresh.some(isName) || !lines.some(isName) ? fresh.filter(isName) : fresh;
      const kept = own.filter((word) => this.addedWords.has(word) || this.isRenamed(word, remover));
      return kept.length < own.length * ENOUGH && !this.areMoved(lines);
    });
  }

  /** The lines of the user's hunk that the change removed, by the hunk that removed them. */
  private goneFrom({ addedStart, added }: LineChange): Map<LineChange, string[]> {
    const gone = new Map<LineChange, string[]>();
    for (const [index, line] of added.entries()) {
      const remover = this.removers[addedStart + index];
      if (!remover) continue;
      if (!gone.has(remover)) gone.set(remover, []);
      gone.get(remover)?.push(line);
    }
    return gone;
  }

  /** Whether each line was replaced by one, and the command names the word or only names differ. */
  private isRenamed(word: string, { removed, added }: LineChange): boolean {
    if (removed.length !== added.length) return false;
    if (this.commandWords.has(word) && this.evidence.command.includes('/')) return true;
    const [from, to] = [removed, added].map((lines) => lines.join('').replace(/[a-z_]\w*/gi, 'x'));
    return from === to && CODE_SIGN.test(from ?? '') && !this.wordsNow.has(word);
  }

  private areMoved(lines: string[]): boolean {
    const textOf = (bytes: Buffer | undefined): string =>
      bytes && hasLines(bytes) ? squeeze([bytes.toString('latin1')]) : '';
    this.elsewhere ??= [...this.evidence.context.others()].map(({ before, after }) => ({
      before: textOf(before),
      after: textOf(after),
    }));
    const sought = lines.map((line) => squeeze([line])).filter((line) => /\w/.test(line));
    const found = sought.filter((line) =>
      this.elsewhere?.some(({ before, after }) => after.includes(line) && !before.includes(line)),
    );
    return found.length > 0 && found.length >= sought.length * ENOUGH;
  }
}

/** Undefined if the two are too tangled to compare. */
function hunksBetween(from: string[], to: string[]): LineChange[] | undefined {
  const changed = findChangedLines(from, to);
  if (!changed) return undefined;
  const hunks: LineChange[] = [];
  for (let [old, fresh] = [0, 0]; old < from.length || fresh < to.length; old++, fresh++) {
    const [start, addedStart] = [old, fresh];
    while (changed.removed[old]) old++;
    while (changed.added[fresh]) fresh++;
    if (old === start && fresh === addedStart) continue;
    const [removed, added] = [from.slice(start, old), to.slice(addedStart, fresh)];
    hunks.push({ start, end: old, addedStart, removed, added });
  }
  return hunks;
}

function wordsIn(lines: readonly string[]): Set<string> {
  const words = lines.flatMap((line) => line.toLowerCase().match(WORD) ?? []);
  return new Set(words.map((word) => word.replace(/^_+(?=[^_])|(?<=[^_])_+$/g, '')));
}

function isName(text: string): boolean {
  return /[\w\x80-\xff]/.test(text);
}

/** The text without its layout. */
function squeeze(lines: readonly string[]): string {
  return (lines.join('').match(WORD) ?? []).join('');
}

/** Git may store LF and check out CRLF, which is no edit of the user's. */
function withEndingsOf(model: Buffer, committed: Buffer): Buffer {
  if (isBinary(model) || !model.includes('\r\n') || committed.includes('\r\n')) return committed;
  return Buffer.from(committed.toString('latin1').replaceAll('\n', '\r\n'), 'latin1');
}
