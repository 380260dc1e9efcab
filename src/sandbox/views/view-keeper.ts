import fs from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import type { Draft } from '../../draft/draft.ts';
import { isWrittenSince } from '../../draft/files/signature.ts';
import { walk } from '../../draft/files/walk.ts';
import type { Activity } from '../../draft/history.ts';
import { startActivity } from '../../draft/history.ts';
import { isDiskFull } from '../../platform/disk-space.ts';
import { describeError, HamsterError, hasCode } from '../../platform/errors.ts';
import type { Release } from '../../platform/lock.ts';
import { printableLine } from '../../platform/printable.ts';
import { Queue } from '../../platform/queue.ts';
import { count, formatSize, listSome } from '../../platform/wording.ts';
import { findIgnored, isIgnoreFile } from '../ignored.ts';
import { clonesFolder } from './clone/pool.ts';
import type { Collected, WritingCommand } from './collecting.ts';
import { findIgnoredFiles, readIgnoredFiles, releaseTaken, restoreWithheld } from './held-back.ts';
import { ViewLayer, viewFolderOf, withheldFolderOf } from './layer.ts';
import type { OpenViewOptions } from './open-view.ts';
import { OpenView } from './open-view.ts';
import type { Outdated, SetAside } from './output-transfer.ts';
import { copyOutput, setAside } from './output-transfer.ts';
import type { OpenOptions, ViewAddress, ViewName } from './view.ts';
import { hasMarker, readMarker, ViewLock } from './view-lock.ts';

/** One command's stay in the view. What is collected for it gathers here. */
export interface RunningCommand extends WritingCommand, Collected {
  isJob: boolean;
}

interface LockedView {
  showing: OpenView;
  release: Release;
}

/**
 * Keeps a draft's view open for as long as any of its commands runs. A watched one then rests until
 * the turn's next command, or until something needs all of it compared.
 */
export class ViewKeeper {
  private readonly options: OpenViewOptions;
  private readonly onStopRequest: () => void;
  private readonly lock: ViewLock;
  private readonly queue = new Queue();
  private open: LockedView | undefined;
  private resting: { showing: OpenView; writer: RunningCommand } | undefined;
  private visits: RunningCommand[] = [];
  private isOpening = false;
  private lastUnignored = '';
  private hasToldOfFullDisk = false;

  constructor(options: OpenViewOptions, onStopRequest: () => void) {
    this.options = options;
    this.onStopRequest = onStopRequest;
    this.lock = new ViewLock(options.draft);
  }

  /** Brings the view up to date for a command that is about to start. */
  enter(visit: RunningCommand, kind: ViewName, how: OpenOptions): Promise<OpenView> {
    return this.inTurn(async () => {
      await this.collectOpen(!visit.isCheck && keepAlike(visit, writerAmong(this.visits)));
      const showing = await this.showFor(visit, kind, { ...how, isOneOfMany: isOneOfMany(visit) });
      try {
        showing.mark(writerAmong([...this.visits, visit]));
      } catch (error) {
        if (this.visits.length === 0) await this.closeView(() => showing.close());
        throw error;
      }
      this.visits.push(visit);
      return showing;
    }, how.signal);
  }

  /** Collects for a command whose processes are gone. The last one to leave closes the view. */
  leave(visit: RunningCommand): Promise<void> {
    return this.inTurn(async () => {
      const showing = this.open?.showing;
      if (!showing) return;
      const next = writerAmong(this.visits.filter((other) => other !== visit));
      const isQuick = next ? keepAlike(visit, next) : isOneOfMany(visit);
      try {
        await this.collectOpen(isQuick);
      } catch (error) {
        // The marker stays, so the next command or collection finds the writes again.
        if (this.visits.length === 1) await this.closeView(() => showing.view.release());
        throw error;
      } finally {
        this.visits = this.visits.filter((other) => other !== visit);
      }
      if (!next) return this.closeView(() => this.restOrClose(showing, visit));
      showing.update();
      showing.mark(writerAmong(this.visits));
    });
  }

  /** Makes the first copy of a clone before a command has to wait for it. */
  warmUp(how: OpenOptions): Promise<void> {
    return this.inTurn(async () => {
      if (this.open || this.resting) return;
      const { showing, release } = await this.openView('clone', how);
      await showing.close().finally(release);
    });
  }

  /** A full disk is only reported: the user must still be able to look at the rest of the draft. */
  async collect({ isQuick = false } = {}): Promise<void> {
    try {
      await this.collectOrFail(isQuick);
      this.hasToldOfFullDisk = false;
    } catch (error) {
      if (!(error instanceof UncollectedError)) throw error;
      if (!this.hasToldOfFullDisk) this.options.notify(describeError(error));
      this.hasToldOfFullDisk = true;
    }
  }

  private async collectOrFail(isQuick = false): Promise<void> {
    // A first copy may take a while, and there is nothing to collect from it.
    const hasWork = this.open || this.resting || hasMarker(this.options.draft) || this.hasWithheld;
    if (this.isOpening || !hasWork || (isQuick && this.resting)) return;
    await this.inTurn(() =>
      this.open ? this.collectOpen(isQuick) : this.whileStored(this.lock.tryTake(), () => {}),
    );
  }

  /** If another process has the lock, that one is closing the view. */
  async closeResting(): Promise<void> {
    if (this.resting) await this.collect();
    this.resting?.showing.view.watched?.stop();
    this.resting = undefined;
  }

  async refresh(): Promise<void> {
    if (!this.open) return;
    await this.inTurn(async () => {
      await this.collectOpen(true);
      this.open?.showing.update();
    });
  }

  /** Collects, after having any other process stop its jobs. */
  async settle(): Promise<void> {
    if (this.open || this.isOpening || !hasMarker(this.options.draft)) return this.collectOrFail();
    await this.takeOver(() => {}, 'What it writes will be collected when it ends.');
  }

  setOutputAside(isOutdated?: Outdated): Promise<SetAside | undefined> {
    const { draft } = this.options;
    const work = (): SetAside | undefined => setAside(draft, new ViewLayer(draft), isOutdated);
    return this.takeOver(work, 'Its ignored output stays as it is.');
  }

  /** Makes the chosen ignored files pending, and returns their paths. */
  async pickIgnored(activity: Activity, isWanted: (path: string) => boolean): Promise<string[]> {
    const work = (): Promise<string[]> => this.makePending(activity, isWanted);
    return (await this.takeOver(work, 'Its ignored files cannot be picked yet.')) ?? [];
  }

  /**
   * A path is ignored only while the draft's rules agree with the project's. Those that a pending
   * `.gitignore` lets in join the operation that came last. With a job running, they wait for its end.
   */
  async takeUnignored(): Promise<string[]> {
    const { draft } = this.options;
    const rules = [...draft.changes].filter(([path]) => isIgnoreFile(path));
    if (rules.length === 0 || this.open || this.isOpening) return [];
    const state = JSON.stringify([rules, [...new ViewLayer(draft).origins]]);
    if (state === this.lastUnignored) return [];
    const work = async (): Promise<string[]> => {
      const layer = new ViewLayer(draft);
      const paths = [...findIgnoredFiles(draft, { layer, root: layer.store }).keys()];
      const ignored = await findIgnored(draft.project, paths, { changes: draft.changes });
      const unignored = new Set(paths.filter((path) => !ignored.has(path)));
      const last = draft.history.operations.at(-1);
      const mayJoin = last && ['turn', 'exec', 'edit'].includes(last.kind);
      const { id, kind, label } = mayJoin ? last : startActivity('edit', 'files no longer ignored');
      const taken = await this.makePending(
        { id, kind, label },
        (path) => unignored.has(path),
        () => {},
      );
      this.lastUnignored = state;
      return taken;
    };
    return (await this.inTurn(() => this.whileStored(this.lock.tryTake(), work))) ?? [];
  }

  shareOutputWith(fork: Draft): Promise<void> {
    return this.inTurn(async () => {
      const copy = (layer: ViewLayer, root = layer.store): Promise<void> =>
        copyOutput(layer, root, fork);
      if (!this.open) {
        return this.whileStored(await this.takeLock(), () =>
          copy(new ViewLayer(this.options.draft)),
        );
      }
      await this.collectOpen();
      return copy(this.open.showing.context.layer, this.open.showing.view.ownRoot);
    });
  }

  /** The layer is in its store. */
  private async makePending(
    activity: Activity,
    isWanted: (path: string) => boolean,
    onUnholdable?: (path: string) => void,
  ): Promise<string[]> {
    const { draft } = this.options;
    const layer = new ViewLayer(draft);
    const changes = readIgnoredFiles(draft, { layer, root: layer.store }, isWanted, onUnholdable);
    if (changes.size === 0) return [];
    const paths = await draft.update(activity, () => changes);
    releaseTaken(draft, layer, changes);
    return paths;
  }

  private inTurn<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.queue.add(work, signal).catch((error) => {
      throw signal?.aborted ? error : blameFullDisk(this.options.draft, error);
    });
  }

  /** An overlay opens while the project is searched for new secrets, and again if there are any. */
  private async showFor(
    visit: RunningCommand,
    kind: ViewName,
    how: OpenOptions,
  ): Promise<OpenView> {
    const { secrets } = this.options;
    const { command } = visit;
    if (this.open) {
      await this.open.showing.catchUp(command);
    } else if (kind !== 'overlay') {
      this.open = await this.renewFor(visit, how);
      if (!this.open) await secrets.refreshFor(command);
    } else {
      let isRight = false;
      try {
        isRight = await secrets.refreshDuring(command, async () => {
          this.open = await this.openView(kind, how);
        });
      } finally {
        if (!isRight) await this.closeView(async () => this.open?.showing.close());
      }
    }
    this.open ??= await this.openView(kind, how);
    return this.open.showing;
  }

  private async openView(kind: ViewName, how: OpenOptions): Promise<LockedView> {
    const unlock = await this.takeLock(how.signal);
    try {
      await this.recover();
      this.isOpening = true;
      return await this.hold(await OpenView.open(this.options, kind, how), unlock);
    } catch (error) {
      unlock();
      throw error;
    } finally {
      this.isOpening = false;
    }
  }

  private async restOrClose(showing: OpenView, writer: RunningCommand): Promise<void> {
    if (isOneOfMany(writer) && showing.rest()) this.resting = { showing, writer };
    else await showing.close();
  }

  /** Opens the resting view again for a command of the same turn, if that can be done quickly. */
  private async renewFor(visit: RunningCommand, how: OpenOptions): Promise<LockedView | undefined> {
    const isSameTurn = this.resting && this.resting.writer.activity?.id === visit.activity?.id;
    if (!isSameTurn || !isOneOfMany(visit)) return undefined;
    const unlock = await this.takeLock(how.signal);
    let open: LockedView | undefined;
    try {
      const renewed = await this.endRest((showing) => showing.renew(visit.command, how));
      open = renewed && (await this.hold(renewed, unlock));
      return open;
    } finally {
      if (!open) unlock();
    }
  }

  /** Closes the resting view, unless `renew` makes the next one of it. The caller holds the lock. */
  private async endRest(
    renew?: (showing: OpenView) => Promise<OpenView | undefined>,
  ): Promise<OpenView | undefined> {
    const { resting } = this;
    this.resting = undefined;
    if (!resting || !(await resting.showing.wake())) return undefined;
    const { showing, writer } = resting;
    const collect = async (isQuick: boolean): Promise<void> => {
      const { changed, notes } = await showing.collect(writer, { isQuick, isLate: true });
      const late =
        changed.length > 0 ? [`An earlier command also changed ${listSome(changed)}.`] : [];
      for (const text of [...late, ...notes]) this.options.notify(text);
    };
    try {
      if (renew) await collect(true);
      const renewed = await renew?.(showing);
      if (renewed) return renewed;
      await collect(false);
    } catch (error) {
      await showing.view.release();
      throw error;
    }
    await showing.close();
    return undefined;
  }

  private async hold(showing: OpenView, unlock: Release): Promise<LockedView> {
    try {
      const stopListening = this.lock.listen(this.onStopRequest);
      const release = (): void => {
        stopListening();
        unlock();
      };
      return { showing, release };
    } catch (error) {
      await showing.close();
      throw error;
    }
  }

  private async closeView(end: () => Promise<void>): Promise<void> {
    try {
      await end();
    } finally {
      this.open?.release();
      this.open = undefined;
    }
  }

  private async collectOpen(isQuick = false): Promise<void> {
    const visit = writerAmong(this.visits);
    if (!this.open || !visit) return;
    const { changed, dropped, ignored, notes } = await this.open.showing.collect(visit, {
      isQuick,
    });
    visit.changed = [...new Set([...visit.changed, ...changed])];
    visit.dropped = [...new Set([...visit.dropped, ...dropped])];
    visit.ignored = [...new Set([...visit.ignored, ...ignored])];
    visit.notes = [...new Set([...visit.notes, ...notes])];
  }

  private takeLock(signal?: AbortSignal): Promise<Release> {
    const { draft, notify } = this.options;
    const onWait = (): void =>
      notify(`Waiting for a command that another Hamster is running in draft ${draft.id}.`);
    return this.lock.take(onWait, signal);
  }

  private takeOver<T>(work: () => T, otherwise: string): Promise<T | undefined> {
    const { draft, notify } = this.options;
    return this.inTurn(async () => {
      const release = this.open ? undefined : await this.lock.takeOver();
      if (!release) notify(`A command is still running in draft ${draft.id}. ${otherwise}`);
      return this.whileStored(release, work);
    });
  }

  /** Given the lock, does `work` once the layer is back in its store. */
  private async whileStored<T>(
    release: Release | undefined,
    work: () => T | Promise<T>,
  ): Promise<T | undefined> {
    if (!release) return undefined;
    try {
      await this.recover();
      if (this.hasWithheld) restoreWithheld(new ViewLayer(this.options.draft));
      return await work();
    } finally {
      release();
    }
  }

  private get hasWithheld(): boolean {
    return fs.existsSync(withheldFolderOf(this.options.draft));
  }

  private async recover(): Promise<void> {
    await this.endRest();
    const changed = (await OpenView.recover(this.options))?.changed ?? [];
    if (changed.length === 0) return;
    this.options.notify(`Collected ${count(changed.length, 'change')} of an interrupted command.`);
  }
}

/** A view cannot tell who wrote a file. The foreground command is the best guess, then the last job. */
function writerAmong(visits: RunningCommand[]): RunningCommand | undefined {
  return visits.findLast((visit) => !visit.isJob) ?? visits.at(-1);
}

/** A turn's commands come one after another. A check must have all of the project compared. */
function isOneOfMany({ activity, isCheck, givenBack }: RunningCommand): boolean {
  return !isCheck && !givenBack && activity?.kind !== 'exec';
}

/** A write that a watcher missed must not pass between a command whose writes are kept and one whose are not. */
function keepAlike(one: RunningCommand, other: RunningCommand | undefined): boolean {
  return !one.activity === !other?.activity;
}

/* HEADER-OF-JOINED-FILE What to say when a command's writes cannot be collected for lack of space. */

const MOST_NAMED = 3;
const LEAST_NAMED_BYTES = 1024 * 1024;

export class UncollectedError extends HamsterError {}

/** An `UncollectedError` if the disk is full and the draft's view is still open; else `error`. */
export function blameFullDisk(draft: Draft, error: unknown): unknown {
  // The failure of another program, such as `mount`, has no code.
  const isFull = hasCode(error, 'ENOSPC', 'EDQUOT') || isDiskFull(draft.folder);
  const address = isFull ? readMarker(draft)?.address : undefined;
  if (!address) return error;

  const own = viewFolderOf(draft);
  const view = address.slot ? join(clonesFolder(draft.project), address.slot) : own;
  const places = new Set([view, own, join(draft.project.folder, 'home')]);
  const largest = describeLargest([...places], address);
  const hint = [
    'Free some space, or run `hamster clean`. The next command then collects it.',
    ...(largest.length > 0 ? ['The largest files that it wrote, which you may delete:'] : []),
    ...largest,
  ].join('\n');
  const problem = `The disk is full, so what a command wrote is not in draft ${draft.id} yet.`;
  return new UncollectedError(`${problem} It is kept in ${view}.`, { hint, cause: error });
}

function describeLargest(folders: string[], { since }: ViewAddress): string[] {
  const files: { file: string; size: number }[] = [];
  for (const folder of folders) {
    walk(folder, '', (path, item) => {
      const file = join(folder, path);
      const stats = item.isFile() ? statOf(file) : undefined;
      const isNamed = stats && stats.size >= LEAST_NAMED_BYTES && isWrittenSince(stats, since);
      if (isNamed) files.push({ file, size: stats.size });
      return true;
    });
  }
  return files
    .sort((a, b) => b.size - a.size)
    .slice(0, MOST_NAMED)
    .map(({ file, size }) => `  ${formatSize(size)}  ${printableLine(file)}`);
}
