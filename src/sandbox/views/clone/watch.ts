/**
 * Watches a project and its clone, so that a command costs what has changed and not what there is.
 * A watcher can drop events, so it only says where to look first. Nothing in a clone is replaced
 * before its folder has been compared, and all folders are compared before the clone is given up.
 */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, join, sep } from 'node:path';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { childPath, folderOf, parentsOf } from '../../../draft/paths.ts';
import { hasCode } from '../../../platform/errors.ts';

/** How long a marker's event may take, before the watcher counts as deaf. */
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
  private readonly covered = new Map<string, fs.FSWatcher | undefined>();
  private readonly changed = new Set<string>();
  /** Covered folders that have been removed, moved or replaced, with all that was in them. */
  private readonly replaced = new Set<string>();
  private readonly mostWatchers = halfOfLimit('max_user_watches');
  private readonly longestBurst = halfOfLimit('max_queued_events');

  constructor(root: string) {
    this.root = root;
  }

  /** From now on, changes directly in `folder` are seen. */
  cover(folder: string): void {
    if (this.isLost || this.covered.has(folder)) return;
    try {
      this.covered.set(folder, folder === '' || !watchesTrees() ? this.watch(folder) : undefined);
    } catch (error) {
      // Its parent sees a missing folder come, and one that is closed is never taken for whole.
      if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) this.close();
    }
    if (shared.watchers > this.mostWatchers) this.close();
  }

  /** Counts `path` as changed, with all the folders under it. */
  doubt(path: string): void {
    this.changed.add(folderOf(path));
    if (this.covered.has(path)) this.replaced.add(path);
  }

  /** The folders that have changed since the last call. Those that were replaced need covering again. */
  take(): string[] {
    const isReplaced = (folder: string): boolean =>
      [folder, ...parentsOf(folder)].some((level) => this.replaced.has(level));
    const replaced = this.replaced.size > 0 ? [...this.covered.keys()].filter(isReplaced) : [];
    for (const folder of replaced) this.uncover(folder);
    const taken = [...this.changed, ...replaced];
    this.changed.clear();
    this.replaced.clear();
    return taken;
  }

  close(): void {
    this.isLost = true;
    for (const folder of this.covered.keys()) this.uncover(folder);
  }

  private watch(folder: string): fs.FSWatcher {
    const options = { persistent: false, recursive: watchesTrees() };
    const watcher = fs.watch(join(this.root, folder), options, (type, name) => {
      this.countEvent();
      // Windows gives no name after an overflow.
      if (!name) return this.close();
      const path = childPath(folder, name.split(sep).join('/'));
      if (type === 'rename') this.doubt(path);
      else this.changed.add(this.covered.has(path) ? path : folderOf(path));
    });
    shared.watchers++;
    return watcher.on('error', () => this.close());
  }

  private uncover(folder: string): void {
    const watcher = this.covered.get(folder);
    this.covered.delete(folder);
    watcher?.close();
    if (watcher) shared.watchers--;
  }

  /** Node does not pass on that Linux's queue has overflowed. It does hand a full one over at once. */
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

  /** Events come in order, so once a marker's has come, so have those of all earlier writes. */
  private async catchUp(): Promise<boolean> {
    const name = `${this.marker}-${randomUUID()}`;
    let stop = (): void => {};
    const isHeard = await new Promise<boolean>((resolve) => {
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
    return isHeard;
  }
}

export function withParents(folders: Iterable<string>): Set<string> {
  const all = new Set(['']);
  for (const folder of folders) {
    for (let level = folder; !all.has(level); level = folderOf(level)) all.add(level);
  }
  return all;
}
