import { filesUnder, isUsualFolderMode } from '../disk.ts';
import {
  ABSENT,
  type Base,
  type Change,
  type Entry,
  FOLDER_BITS,
  fileChangeOf,
  hasFolder,
  sameEntry,
} from '../entry.ts';
import type { FolderWrite, Write } from '../history.ts';
import { foldCase, isDraftPath, isWithin, parentsOf } from '../paths.ts';
import type { Project } from '../project.ts';
import type { Conflict, Side } from './conflict.ts';
import { mergeEntries, mergeModes } from './entries.ts';

/** A wish to take one path from `base` to `wanted`, whatever else the user has done to it. */
export interface Transition {
  path: string;
  base: Change['base'];
  wanted: Change['current'];
  take?: Side | undefined;
}

/** Merges changes into the project in memory, and yields the writes that would make it so. */
export class WritePlan {
  readonly conflicts: Conflict[] = [];
  private readonly project: Project;
  private readonly planned = new Map<string, Write>();
  private readonly folders = new Map<string, FolderWrite>();
  /** Names that the plan frees. On a disk that ignores case, `Foo` gone leaves room for `foo`. */
  private readonly freed = new Set<string>();
  /** Folders that the plan puts files in. */
  private readonly filled = new Set<string>();
  private readonly keyOf: (path: string) => string;

  constructor(project: Project) {
    this.project = project;
    this.keyOf = project.ignoresCase() ? foldCase : (path) => path;
  }

  /** Merges one set of changes on top of those before it. Deletions make room for the rest. */
  merge(transitions: readonly Transition[]): void {
    const files = transitions.flatMap(({ path, base, wanted, take }) => {
      const change = fileChangeOf({ base, current: wanted });
      return change ? { path, base: change.base, wanted: change.current, take } : [];
    });
    for (const item of files) if (item.wanted.kind === 'absent') this.mergePath(item);
    for (const item of files) if (item.wanted.kind !== 'absent') this.mergePath(item);
    for (const item of transitions) {
      if (hasFolder({ base: item.base, current: item.wanted })) this.mergeFolder(item);
    }
  }

  /** Outer folders first. */
  folderWrites(): FolderWrite[] {
    return [...this.folders.values()]
      .filter(({ before, after }) => before !== null || after !== null)
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** Deletions first. */
  writes(): Write[] {
    const rank = ({ after }: Write): number => (after.kind === 'absent' ? 0 : 1);
    return [...this.planned.values()]
      .filter(({ before, after }) => !sameEntry(before, after))
      .sort((a, b) => rank(a) - rank(b));
  }

  /** A folder that the user has removed stays away. */
  private mergeFolder({ path, base, wanted, take }: Transition): void {
    const stats = this.freed.has(this.keyOf(path)) ? undefined : this.project.stat(path);
    const before = stats?.isDirectory() ? stats.mode & FOLDER_BITS : null;
    const mine = (this.folders.get(path) ?? { after: before }).after;
    let after: number | null = null;
    if (wanted.kind === 'folder' && base.kind === 'folder') {
      after = mine === null ? null : mergeModes(base.mode, mine, wanted.mode);
    } else if (wanted.kind === 'folder') {
      const obstacles = [...parentsOf(path), path].filter((level) => this.hasFile(level));
      // A file that stays after a conflict of its own, or by the user's choice, needs no second
      // one.
      if (obstacles.includes(path) && base.kind !== 'absent') return;
      if (!this.makeRoom(path, obstacles, take)) return;
      after = mine === null ? wanted.mode : narrowed(mine, wanted.mode);
    }
    this.folders.set(path, { path, before, after });
  }

  private hasFile(path: string): boolean {
    const planned = this.planned.get(path);
    if (planned) return planned.after.kind !== 'absent';
    return !this.freed.has(this.keyOf(path)) && this.project.stat(path)?.isDirectory() === false;
  }

  private mergePath({
    path,
    base,
    wanted,
    take,
  }: Transition & { base: Base; wanted: Entry }): void {
    const mine = this.read(path);
    if (mine.kind === 'unknown') {
      if (take !== 'mine') this.conflicts.push({ path, reason: 'unreadable' });
      return;
    }
    const { entry, clash } = mergeEntries(this.project.blobs, { base, mine, draft: wanted }, take);
    if (clash) {
      this.conflicts.push({ path, ...clash });
      return;
    }

    const isNew = mine.kind === 'absent' && entry.kind !== 'absent';
    if (!isNew || this.makeRoom(path, this.obstaclesTo(path), take)) this.write(path, mine, entry);
  }

  /** Whether something new can go to `path`. Taking the draft's side deletes what is in its way. */
  private makeRoom(path: string, obstacles: string[], take: Side | undefined): boolean {
    const deletable = take === 'draft' ? obstacles.flatMap((other) => this.ifUndoable(other)) : [];
    if (deletable.length < obstacles.length) {
      if (take !== 'mine') this.conflicts.push({ path, reason: 'blocked', by: obstacles });
      return false;
    }
    for (const obstacle of deletable) this.write(obstacle.path, obstacle.entry, ABSENT);
    return true;
  }

  private read(path: string): Base {
    const planned = this.planned.get(path);
    if (planned) return planned.after;
    return this.freed.has(this.keyOf(path)) ? ABSENT : this.project.tryCapture(path);
  }

  private write(path: string, now: Entry, after: Entry): void {
    this.planned.set(path, { path, before: this.planned.get(path)?.before ?? now, after });
    if (after.kind === 'absent') this.freed.add(this.keyOf(path));
    else for (const parent of parentsOf(path)) this.filled.add(parent);
  }

  /** What would still stand where a new file at `path`, or a folder that it needs, is to go. */
  private obstaclesTo(path: string): string[] {
    const isPlanned = (other: string): boolean =>
      (this.planned.get(other)?.after.kind ?? 'absent') !== 'absent';
    const remains = (other: string): boolean => !this.freed.has(this.keyOf(other));
    const relatives = this.filled.has(path)
      ? [...this.planned.keys()].filter((other) => isWithin(other, path))
      : parentsOf(path);
    return [...new Set([...relatives.filter(isPlanned), ...this.onDiskAt(path).filter(remains)])];
  }

  private onDiskAt(path: string): string[] {
    const parent = this.project.blockingParent(path);
    if (parent) return [parent];
    const stats = this.project.stat(path);
    if (!stats) return [];
    return stats.isDirectory() ? [...filesUnder(this.project.root, path)] : [path];
  }

  /** Only what an undo can bring back: no repository, socket or device. */
  private ifUndoable(path: string): { path: string; entry: Entry }[] {
    const entry = isDraftPath(path) ? this.read(path) : ABSENT;
    return entry.kind === 'file' || entry.kind === 'symlink' ? [{ path, entry }] : [];
  }
}

/** Where both have made a folder, it is the user's, but no more open than the draft has asked. */
function narrowed(mine: number, wanted: number): number {
  return isUsualFolderMode(wanted) ? mine : mine & (wanted | 0o1700);
}
