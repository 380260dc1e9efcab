/**
 * Finds the files that a command moved to an ignored path, even if it also renamed or edited them.
 */

import fs from 'node:fs';
import { join, posix } from 'node:path';
import type { ViewWrite } from '../../draft/absorb.ts';
import { type Blobs, hashOf } from '../../draft/blobs.ts';
import { MAX_FILE_BYTES, statOf } from '../../draft/disk.ts';
import { ABSENT, type Base } from '../../draft/entry.ts';
import { reach } from '../../draft/files/confined.ts';
import { hasChangedSince } from '../../draft/files/signature.ts';
import { isGitPath } from '../../draft/paths.ts';
import { isBinary } from '../../draft/text.ts';
import { hasCode } from '../../platform/errors.ts';
import { isDependency } from '../ignored.ts';
import { listFiles } from './output.ts';
import { readShown, readWritten, type View, type ViewContext } from './view.ts';

type MoveTarget = MoveCandidate & { isOutput: boolean };

/**
 * The ignored files that are the new places of removed ones. The removal from the old path is
 * pending, so an apply without these would lose the files.
 */
export function findMovedIntoOutput(
  view: View,
  context: ViewContext,
  writes: readonly ViewWrite[],
): ViewWrite[] {
  const { project } = context;
  const removed = writes
    .filter(({ now }) => now.kind !== 'file')
    .flatMap(({ path, shown }) => versionOf(project.blobs, path, shown));
  const output = removed.length > 0 ? findFreshOutput(view, context) : [];
  if (output.length === 0) return [];

  const pending = writes
    .flatMap(({ path, shown, now }) =>
      versionOf(project.blobs, path, now).map((version) => ({
        ...version,
        mustBeExact: shown.kind === 'file',
      })),
    )
    .map((candidate): MoveTarget => ({ ...candidate, isOutput: false }));
  // A file that moved to a pending path is safe, whatever copies a build has made of it.
  const moved = findMoveTargets(removed, [...pending, ...output])
    .filter((places) => places.every(({ isOutput }) => isOutput))
    .flatMap((places) => places.map(({ path }) => path));
  return [...new Set(moved)].flatMap((path) => {
    const now = readWritten(view, project, path, ABSENT);
    return now.kind === 'file' ? { path, shown: readShown(view, project, path), now } : [];
  });
}

/** None for an empty file: they are all alike, and hold nothing to lose. */
function versionOf(blobs: Blobs, path: string, entry: Base): FileVersion[] {
  if (entry.kind !== 'file') return [];
  const size = statOf(blobs.fileOf(entry.hash))?.size;
  return size ? [{ path, size, read: () => blobs.read(entry.hash) }] : [];
}

function findFreshOutput({ ownRoot, address }: View, { layer }: ViewContext): MoveTarget[] {
  const owned = [...layer.output.keys()].filter((path) => !isGitPath(path));
  return [...new Set(owned.flatMap((path) => listFiles(ownRoot, path)))].flatMap((path) => {
    const stats =
      isGitPath(path) || layer.placed.has(path) ? undefined : statOf(join(ownRoot, path));
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return [];
    if (!hasChangedSince(ownRoot, path, address.since)) return [];
    const read = (): Buffer => reach(ownRoot, path, readIfPossible) ?? Buffer.alloc(0);
    return { path, size: stats.size, read, mustBeExact: isDependency(path), isOutput: true };
  });
}

/** A running job may have put anything in the file's place. */
function readIfPossible(file: string): Buffer | undefined {
  try {
    return statOf(file)?.isFile() ? fs.readFileSync(file) : undefined;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'EACCES', 'EPERM', 'EBUSY')) return undefined;
    throw error;
  }
}

export interface FileVersion {
  path: string;
  size: number;
  read(): Buffer;
}

export interface MoveCandidate extends FileVersion {
  /** Whether only the very same bytes count, as among thousands of installed files. */
  mustBeExact: boolean;
}

/** The evidence that a candidate is a removed file, from the weakest up. */
const NAME = 1;
const LINES = 2;
const BYTES = 4;

/** A file much larger than the one that it quotes is a bundle, not an edit. */
const MOST_GROWTH = 4;
const FREE_GROWTH_BYTES = 4096;
/** Enough to recognise a file, and it bounds the memory that a removed folder takes. */
const SAMPLE_BYTES = 16 * 1024;

/** For each removed file, the candidates that it most likely became. They may be none. */
export function findMoveTargets<T extends MoveCandidate>(
  removed: readonly FileVersion[],
  candidates: readonly T[],
): T[][] {
  const index = new RemovedFileIndex(removed);
  const best = new Map<FileVersion, { score: number; found: T[] }>();
  for (const candidate of candidates) {
    for (const [version, score] of index.compare(candidate)) {
      const known = best.get(version);
      if (score === known?.score) known.found.push(candidate);
      else if (score > (known?.score ?? 0)) best.set(version, { score, found: [candidate] });
    }
  }
  return removed.map((version) => {
    const { score, found = [] } = best.get(version) ?? {};
    // A build that writes an `index.html` for each page has not moved the one that was removed.
    const isCommonName = score === NAME && found.length > index.namesakes(version.path).length;
    return isCommonName ? [] : found;
  });
}

/** Removed files with the same bytes. */
interface RemovedContent {
  versions: FileVersion[];
  /** The length of the lines that no other removed file has. */
  ownLength: number;
}

/** Compares a candidate with all removed files at once, at the cost of reading it. */
class RemovedFileIndex {
  private readonly byName = new Map<string, FileVersion[]>();
  private readonly byHash = new Map<string, RemovedContent>();
  private readonly byLine = new Map<string, RemovedContent | 'shared'>();
  private readonly sizes = new Set<number>();
  private mostBytes = 0;

  constructor(removed: readonly FileVersion[]) {
    for (const version of removed) this.add(version);
    for (const [line, owner] of this.byLine) if (owner !== 'shared') owner.ownLength += line.length;
  }

  /** The removed files with this name, or with this name without an ending such as `.bak`. */
  namesakes(path: string): FileVersion[] {
    const { base, name } = posix.parse(path);
    return this.byName.get(base) ?? (name.includes('.') ? this.byName.get(name) : undefined) ?? [];
  }

  compare({ path, size, mustBeExact, read }: MoveCandidate): Map<FileVersion, number> {
    const scores = new Map<FileVersion, number>();
    const credit = (versions: FileVersion[], evidence: number): void => {
      for (const version of versions) scores.set(version, (scores.get(version) ?? 0) + evidence);
    };
    if (!mustBeExact) credit(this.namesakes(path), NAME);
    if (mustBeExact ? !this.sizes.has(size) : size > this.mostBytes) return scores;

    const bytes = read();
    const same = this.byHash.get(hashOf(bytes));
    if (same) credit(same.versions, BYTES);
    else if (!mustBeExact) credit(this.quotedIn(bytes), LINES);
    return scores;
  }

  /** The removed files that have at least half of their own lines in `bytes`. */
  private quotedIn(bytes: Buffer): FileVersion[] {
    const quoted = new Map<RemovedContent, number>();
    for (const line of linesOf(bytes)) {
      const owner = this.byLine.get(line);
      if (owner && owner !== 'shared') quoted.set(owner, (quoted.get(owner) ?? 0) + line.length);
    }
    return [...quoted]
      .flatMap(([{ versions, ownLength }, length]) => (length * 2 >= ownLength ? versions : []))
      .filter(({ size }) => bytes.length <= grown(size));
  }

  private add(version: FileVersion): void {
    const name = posix.basename(version.path);
    this.byName.set(name, [...(this.byName.get(name) ?? []), version]);
    this.sizes.add(version.size);
    this.mostBytes = Math.max(this.mostBytes, grown(version.size));

    const bytes = version.read();
    const hash = hashOf(bytes);
    const twin = this.byHash.get(hash);
    if (twin) return void twin.versions.push(version);
    const content = { versions: [version], ownLength: 0 };
    this.byHash.set(hash, content);
    for (const line of linesOf(bytes)) {
      this.byLine.set(line, this.byLine.has(line) ? 'shared' : content);
    }
  }
}

function grown(size: number): number {
  return size * MOST_GROWTH + FREE_GROWTH_BYTES;
}

function linesOf(bytes: Buffer): Set<string> {
  const lines = isBinary(bytes) ? [] : bytes.toString('latin1', 0, SAMPLE_BYTES).split('\n');
  return new Set(lines.map((line) => line.trim()).filter((line) => line !== ''));
}
