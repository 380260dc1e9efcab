/**
 * Watches a project and its clone, so that a command's cost depends on what has changed, not on the
 * project's size. A watcher can drop events, so it only says where to look first. Nothing in a
 * clone is replaced before its folder has been compared, and all folders are compared before the
 * clone is released.
 */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, join, sep } from 'node:path';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { childPath, folderOf, parentsOf } from '../../../draft/paths.ts';
import { hasCode } from '../../../platform/errors.ts';

/** How long the event for a marker file may take before the watcher counts as broken. */
const MARKER_WAIT_MS = 2000;
const MARKER = 'caught-up';

/** macOS and Windows watch a whole tree at once. Linux has to be given each folder. */
const watchesTrees = (): boolean => process.platform === 'darwin' || process.platform === 'win32';

/** The watchers of one process share the kernel's queue and its limits. */
const shared = { watchers: 0, burst: 0, overflows: 0 };

/** Half of a Linux limit: the user's editor needs watches too, and some events go uncounted. */
function halfOfLimit(name: 'max_user_watches' | 'max_queued_events'): number {
  const file = `/proc/sys/fs/inotify/${name}`;
  return fs.existsSync(file) ? Number(fs.readFileSync(file, 'utf8')) / 2 : Infinity;
}

/** Collects the folders of one tree in which something has happened. */
class TreeWatcher {
  isLost = false;
  private readonly root: string;
  private readonly watchers = new Map<string, fs.FSWatcher | undefined>();
  private readonly changed = new Set<string>();
  /** Watched folders that have been removed, moved or replaced, with all that was in them. */
  private readonly replaced = new Set<string>();
  private readonly mostWatchers = halfOfLimit('max_user_watches');
  private readonly longestBurst = halfOfLimit('max_queued_events');

  constructor(root: string) {
    this.root = root;
  }

  /** From now on, changes directly in `folder` are seen. */
  watchFolder(folder: string): void {
    if (this.isLost || this.watchers.has(folder)) return;
    try {
      this.watchers.set(folder, folder === '' || !watchesTrees() ? this.watch(folder) : undefined);
    } catch (error) {
      // A missing folder is seen by its parent's watcher, and an unreadable one is always compared.
      if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) this.close();
    }
    if (shared.watchers > this.mostWatchers) this.close();
  }

  /** Counts `path` as changed, with all the folders under it. */
  markChanged(path: string): void {
    this.changed.add(folderOf(path));
    if (this.watchers.has(path)) this.replaced.add(path);
  }

  /** The folders that have changed since the last call. Replaced ones have to be watched again. */
  take(): string[] {
    const isReplaced = (folder: string): boolean =>
      [folder, ...parentsOf(folder)].some((level) => this.replaced.has(level));
    const replaced = this.replaced.size > 0 ? [...this.watchers.keys()].filter(isReplaced) : [];
    for (const folder of replaced) this.unwatchFolder(folder);
    const taken = [...this.changed, ...replaced];
    this.changed.clear();
    this.replaced.clear();
    return taken;
  }

  close(): void {
    this.isLost = true;
    for (const folder of this.watchers.keys()) this.unwatchFolder(folder);
  }

  private watch(folder: string): fs.FSWatcher {
    const options = { persistent: false, recursive: watchesTrees() };
    const watcher = fs.watch(join(this.root, folder), options, (type, name) => {
      this.countEvent();
      // Windows gives no name after an overflow.
      if (!name) return this.close();
      const path = childPath(folder, name.split(sep).join('/'));
      if (type === 'rename') this.markChanged(path);
      else this.changed.add(this.watchers.has(path) ? path : folderOf(path));
    });
    shared.watchers++;
    return watcher.on('error', () => this.close());
  }

  private unwatchFolder(folder: string): void {
    const watcher = this.watchers.get(folder);
    this.watchers.delete(folder);
    watcher?.close();
    if (watcher) shared.watchers--;
  }

  /**
   * Node does not report an overflow of Linux's queue, but it delivers a full queue in one burst.
   */
  private countEvent(): void {
    if (shared.burst++ === 0) setImmediate(() => Object.assign(shared, { burst: 0 }));
    if (shared.burst >= this.longestBurst) shared.overflows++;
  }
}

export class CloneWatch {
  readonly project: TreeWatcher;
  readonly clone: TreeWatcher;
  private readonly marker: string;
  private readonly overflows = shared.overflows;
  private readonly markers: fs.FSWatcher | undefined;
  private changed = new Set<string>();

  /** `place` is a folder of Hamster's own, beside the clone. */
  constructor(projectRoot: string, tree: string, place: string) {
    this.project = new TreeWatcher(projectRoot);
    this.clone = new TreeWatcher(tree);
    const folder = join(place, 'watch');
    this.marker = join(folder, MARKER);
    try {
      fs.mkdirSync(folder, { recursive: true });
      this.markers = fs.watch(folder, { persistent: false }).on('error', () => this.close());
    } catch {
      this.close();
    }
  }

  get isLost(): boolean {
    return this.project.isLost || this.clone.isLost || this.overflows !== shared.overflows;
  }

  /**
   * The folders that have changed on either side since `forget`, with those above them. Undefined
   * if the watch has lost track, which ends it.
   */
  async findChanged(): Promise<Set<string> | undefined> {
    if (this.isLost || !(await this.catchUp()) || this.isLost) return void this.close();
    this.changed = withParents([...this.changed, ...this.project.take(), ...this.clone.take()]);
    return this.changed;
  }

  /** Says that the clone has been brought up to date with what `findChanged` last gave. */
  forget(): void {
    this.changed = new Set();
  }

  close(): void {
    for (const watcher of [this.project, this.clone, this.markers]) watcher?.close();
  }

  /**
   * Writes a marker file and waits for its event. Events come in order, so all earlier ones are in.
   */
  private async catchUp(): Promise<boolean> {
    const name = `${this.marker}-${randomUUID()}`;
    let stop = (): void => {};
    const hasArrived = await new Promise<boolean>((resolve) => {
      // After a long stretch of work, the timer would fire before the waiting events are read.
      const timer = setTimeout(() => setImmediate(resolve, false), MARKER_WAIT_MS);
      const onChange = (_: string, changed: unknown): void => {
        if (changed === basename(name)) resolve(true);
      };
      this.markers?.on('change', onChange);
      stop = (): void => {
        clearTimeout(timer);
        this.markers?.off('change', onChange);
      };
      try {
        fs.writeFileSync(name, '');
      } catch {
        resolve(false);
      }
    });
    stop();
    fs.rmSync(name, { force: true });
    await yieldToEvents();
    return hasArrived;
  }
}

export function withParents(folders: Iterable<string>): Set<string> {
  const all = new Set(['']);
  for (const folder of folders) {
    for (let level = folder; !all.has(level); level = folderOf(level)) all.add(level);
  }
  return all;
}
