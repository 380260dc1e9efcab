/** Puts the draft's entries into a view. */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { inspectEntry, statOf, unlessUnreadable } from '../../draft/disk.ts';
import { ABSENT, type Entry, sameEntry, UNKNOWN } from '../../draft/entry.ts';
import { folderOf } from '../../draft/paths.ts';
import { makeLink } from '../../platform/links.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { makeWay, reach, removeIn, statIn } from './confined.ts';
import type { ViewFolders } from './folders.ts';
import type { Plan } from './plan.ts';
import { isRecent, signatureOf } from './signature.ts';
import type { View, ViewContext } from './view.ts';
import { isHoldable } from './walk.ts';

export const TEMPORARY_PREFIX = '.hamster-placing-';
/** Node sets a file's time to the microsecond. */
const TIME_STEP_MS = 0.002;

/** A file or folder that a crash left half-made. No command made it. */
export function isTemporary(path: string): boolean {
  return `/${path}`.includes(`/${TEMPORARY_PREFIX}`);
}

export class Placer {
  private readonly view: View;
  private readonly context: ViewContext;
  private readonly folders: ViewFolders;
  /** Spares a second look at a file that was found to hold an entry and has not changed since. */
  private readonly verified = new Map<string, { signature: string; entry: Entry }>();

  constructor(view: View, context: ViewContext, folders: ViewFolders) {
    this.view = view;
    this.folders = folders;
    this.context = context;
  }

  /** Whether what was written to the view at `path` is `entry`. */
  holds(path: string, entry: Entry): boolean {
    const stats = statIn(this.view.ownRoot, path);
    if (!stats || !isHoldable(stats)) return entry.kind === 'absent';
    const signature = signatureOf(stats);
    const known = this.verified.get(path);
    if (known?.signature === signature) return sameEntry(known.entry, entry);

    const canVouch = !isRecent(stats.ctimeMs);
    const found = unlessUnreadable(() => reach(this.view.ownRoot, path, inspectEntry) ?? ABSENT);
    const isHeld = sameEntry(found, this.inView(path, entry));
    if (isHeld && canVouch) this.verified.set(path, { signature, entry });
    return isHeld;
  }

  /** With jobs running, a path that one has written since the last collection is left for the next. */
  place(plan: Plan, { hasJobs }: { hasJobs: boolean }): void {
    const { placed } = this.context.layer;
    const isSafe = (path: string): boolean => {
      const entry = placed.get(path)?.entry ?? UNKNOWN;
      return !hasJobs || entry.kind === 'unknown' || this.holds(path, entry);
    };
    // Removals go first: a file may give way to a folder, or to its own name in another case.
    const steps = [...plan].filter(([path]) => isSafe(path));
    for (const [path, wanted] of steps.filter(([, { entry }]) => entry.kind === 'absent')) {
      const isDone = hasJobs && placed.get(path)?.entry.kind === 'absent';
      if (!isDone) this.remove(path);
      placed.set(path, wanted);
    }
    for (const [path, wanted] of steps.filter(([, { entry }]) => entry.kind !== 'absent')) {
      if (!this.holds(path, wanted.entry)) this.write(path, this.inView(path, wanted.entry));
      placed.set(path, wanted);
    }
  }

  /** Gives the files at `paths` the present time, in the order of their old ones, as make needs. */
  touch(paths: readonly string[], isCurrent: (time: number) => boolean): void {
    const files = paths
      .flatMap((path) => {
        const stats = statIn(this.view.ownRoot, path);
        return stats?.isFile() ? { path, time: stats.mtimeMs } : [];
      })
      .sort((a, b) => a.time - b.time);
    const first = files.findIndex(({ time }) => !isCurrent(time));
    const stale = first === -1 ? [] : files.slice(first);
    const start = Date.now() - stale.length * TIME_STEP_MS;
    for (const [index, { path, time }] of stale.entries()) {
      const seconds = Math.max(time, start + index * TIME_STEP_MS) / 1000;
      reach(this.view.root, path, (file) => fs.lutimesSync(file, seconds, seconds));
    }
  }

  private inView(path: string, entry: Entry): Entry {
    return this.view.redirect?.entry(this.context.project.blobs, path, entry) ?? entry;
  }

  private remove(path: string): void {
    const { root } = this.view;
    const { layer, hidden } = this.context;
    if (isHoldable(statIn(root, path))) removeIn(root, path);
    if (hidden.files.has(path)) return;
    this.folders.removeEmptyAbove(path, (folder) => layer.folders.has(folder));
  }

  private write(path: string, entry: Entry): void {
    this.folders.make(folderOf(path));
    makeWay(this.view.root, path, (file) => {
      const temporary = join(dirname(file), TEMPORARY_PREFIX + randomUUID());
      try {
        if (entry.kind === 'symlink') makeLink(entry.target, temporary, file);
        if (entry.kind === 'file') {
          const content = this.context.project.blobs.read(entry.hash);
          const old = statOf(file) ?? this.context.project.stat(path);
          writeFile(temporary, content, entry.mode, old);
        }
        if (statOf(file)?.isDirectory()) removeTree(file);
        fs.renameSync(temporary, file);
      } catch (error) {
        fs.rmSync(temporary, { force: true });
        throw error;
      }
    });
  }
}

function writeFile(file: string, content: Buffer, mode: number, old: fs.Stats | undefined): void {
  const descriptor = fs.openSync(file, 'wx', mode);
  try {
    fs.writeFileSync(descriptor, content);
    fs.fchmodSync(descriptor, mode);
    // Python trusts its compiled copy while the source has the same size and the same second.
    const now = Math.floor(fs.fstatSync(descriptor).mtimeMs / 1000);
    const before = Math.floor((old?.mtimeMs ?? 0) / 1000);
    if (old?.size === content.length && before >= now) fs.futimesSync(descriptor, now, before + 1);
  } finally {
    fs.closeSync(descriptor);
  }
}
