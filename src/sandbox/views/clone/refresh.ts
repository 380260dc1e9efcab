/** Makes a clone match the project, copying only what differs. */

import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { statOf } from '../../../draft/disk.ts';
import { FOLDER_BITS } from '../../../draft/entry.ts';
import {
  isRecent,
  isWrittenSince,
  markTime,
  mayBeHalfWritten,
  signatureOf,
  waitOutTick,
} from '../../../draft/files/signature.ts';
import { isGarbled, isHoldable } from '../../../draft/files/walk.ts';
import { childPath, folderOf, isGitPath } from '../../../draft/paths.ts';
import { hasCode } from '../../../platform/errors.ts';
import { makeLink } from '../../../platform/links.ts';
import { askProgram } from '../../../platform/program.ts';
import { removeTree } from '../../../platform/remove-tree.ts';
import { count } from '../../../platform/wording.ts';
import { Redirect } from '../redirect.ts';
import type { FolderScope, ViewContext } from '../view.ts';
import type { CloneManifest, Copied, CopiedFolder } from './manifest.ts';
import { type CloneSource, CloneSources } from './sources.ts';
import type { LastScan } from './unchanged-folders.ts';
import { type CloneWatch, withParents } from './watch.ts';

/**
 * Reads, searches and edits go on during a first copy, and each of their steps may wait this long.
 */
const PAUSE_EVERY_MS = 8;
const PROGRESS_EVERY_MS = 100;
const MEGABYTE = 1024 * 1024;
/** A file of this size is copied on another thread. */
const LARGE_BYTES = 4 * MEGABYTE;
/** No file has this signature, so a copy that is recorded with it is made again next time. */
const NEVER_CURRENT = 'doubtful';
/**
 * Raise this when `rewrite` changes git's settings in another way, so that they are copied again.
 */
const COPY_VERSION = 2;
const GIT_SETTINGS = /(^|\/)\.git\/(.*\/)?(config(\.worktree)?|credentials)$/;

export interface RefreshOptions {
  context: ViewContext;
  tree: string;
  previous: CloneManifest;
  /** Whether copies must be checked too, because the manifest may be behind the tree. */
  checksCopies: boolean;
  /** When the project was last scanned for this clone. */
  lastScan: LastScan;
  redirect: Redirect | undefined;
  signal: AbortSignal | undefined;
  watch: CloneWatch | undefined;
  /** With this, any other folder that the clone has is left as it is. */
  only: FolderScope | undefined;
}

export class Refresh {
  private readonly options: RefreshOptions;
  private readonly sources: CloneSources;
  private readonly folders: Map<string, CopiedFolder>;
  private readonly visited: string[] = [];
  private readonly only: FolderScope | undefined;
  /** The folders from which a file is left out because the draft's layer has its own. */
  private readonly layered: Set<string>;
  private unchanged = new Set<string>();
  private hasNewRules = false;
  private isChanged = false;
  private copied = 0;
  private lastCopyTime = 0;
  private lastPause = performance.now();
  private lastProgress = 0;
  private seededAt: number | undefined;

  constructor(options: RefreshOptions) {
    this.options = options;
    this.sources = new CloneSources(options.context);
    const { placed, output } = options.context.layer;
    this.layered = new Set([...placed.keys(), ...output.keys()].map(folderOf));
    this.folders = new Map(options.previous.folders);
    this.only = options.only && withParents([...options.only, ...this.layered]);
  }

  /** Stores and returns the new manifest: `previous` itself if nothing changed. */
  async run(): Promise<CloneManifest> {
    const { context, tree, previous, checksCopies, watch } = this.options;
    const { view } = context.settings;
    const withheld = [[...context.hidden.files.keys()], [...context.hidden.gitConfigs.keys()]];
    const rules = JSON.stringify([COPY_VERSION, view.exclude, view.maxFileMb, withheld]);
    this.hasNewRules = previous.rules !== rules;
    const isReliable = !this.hasNewRules && !checksCopies;
    if (!this.only) await this.findUnchanged(isReliable);
    try {
      if (previous.isEmpty) removeTree(tree);
      fs.mkdirSync(tree, { recursive: true });
      if (previous.isEmpty && process.platform === 'darwin') await this.seed();
      await this.refreshFolder('', [context.project.root]);
    } finally {
      context.progress(undefined);
    }
    for (const folder of this.visited) watch?.clone.watchFolder(folder);
    await waitOutTick(this.lastCopyTime);

    const { leftOut } = this.sources;
    const isSame = isReliable && !this.isChanged && previous.leftOut.join() === leftOut.join();
    return isSame ? previous : previous.replaceWith({ rules, folders: this.folders, leftOut });
  }

  /** Each folder is watched before it is read, so that no change falls between the two. */
  private async findUnchanged(isReliable: boolean): Promise<void> {
    const { previous, lastScan, watch } = this.options;
    for (const folder of watch ? previous.folders.keys() : []) watch?.project.watchFolder(folder);
    this.unchanged = await lastScan.findUnchanged(
      isReliable ? previous.signatures('source') : new Map(),
    );
  }

  private async seed(): Promise<void> {
    const { context, tree, signal } = this.options;
    const folders = [...new CloneSources(context).list('', [context.project.root]).values()]
      .filter(({ name, from }) => Array.isArray(from) && name !== '.git')
      .flatMap(({ from }) => from);
    const mark = markTime();
    context.progress('Cloning the project');
    await waitOutTick(mark);
    if (await seedWithCp(folders, tree, signal)) this.seededAt = mark;
  }

  private async refreshFolder(folder: string, origins: string[]): Promise<void> {
    const { context, previous } = this.options;
    const { root } = context.project;
    const known = previous.folders.get(folder);
    this.visited.push(folder);
    this.options.watch?.project.watchFolder(folder);
    const origin = folder === '' ? root : `${root}/${folder}`;
    const isPlain = origins.length === 1 && origins[0] === origin && !this.layered.has(folder);
    if (
      known?.mode !== undefined &&
      isPlain &&
      this.unchanged.has(folder) &&
      known.copy === this.signCopy(folder)
    ) {
      for (const name of known.folders) {
        await this.refreshFolder(childPath(folder, name), [`${origin}/${name}`]);
      }
      return;
    }

    const stats = isPlain ? this.attempt(folder, () => fs.lstatSync(origin)) : undefined;
    const { isWhole, ...taken } = await this.takeFolder(folder, origins);
    const source = stats && isWhole ? { source: signatureOf(stats) } : {};
    const mode = this.copyMode(folder, origins);
    const record = { ...source, mode, copy: this.signCopy(folder), ...taken };
    // A folder's own signatures only save time, and are not worth storing for each command.
    const stale = this.only ? { source: known?.source, copy: known?.copy } : {};
    this.isChanged ||= !isDeepStrictEqual({ ...record, ...stale }, { ...known, ...stale });
    this.folders.set(folder, record);
    const kept = new Set(taken.folders);
    for (const name of known?.folders ?? [])
      if (!kept.has(name)) this.forget(childPath(folder, name));
  }

  private forget(folder: string): void {
    for (const name of this.folders.get(folder)?.folders ?? [])
      this.forget(childPath(folder, name));
    this.folders.delete(folder);
  }

  /** The copy stays open to its owner, as Hamster has to write there. */
  private copyMode(folder: string, [origin = '']: string[]): number {
    const copy = `${this.options.tree}/${folder}`;
    const had = fs.lstatSync(copy).mode & FOLDER_BITS;
    const mode = ((statOf(origin)?.mode ?? had) & FOLDER_BITS) | 0o700;
    if (mode !== had && process.platform !== 'win32') fs.chmodSync(copy, mode);
    // Some disks keep no modes, and that must not read as a command's `chmod`.
    return mode === had ? had : fs.lstatSync(copy).mode & FOLDER_BITS;
  }

  /**
   * `isWhole` means that only a change to the folder, or to a file in it, can alter what was taken.
   */
  private async takeFolder(
    folder: string,
    origins: string[],
  ): Promise<Pick<CopiedFolder, 'files' | 'folders'> & { isWhole: boolean }> {
    const { tree, previous } = this.options;
    const leftOutBefore = this.sources.leftOut.length;
    const sources = this.sources.list(folder, origins);
    const present = removeExtraEntries(`${tree}/${folder}`, sources);
    const known = previous.filesIn(folder);
    const files = new Map<string, Copied>();
    const folders: string[] = [];
    for (const { name, path, from } of sources.values()) {
      if (performance.now() - this.lastPause > PAUSE_EVERY_MS) await this.pause();
      const isPresent = present.has(name);
      if (Array.isArray(from)) {
        folders.push(name);
        await this.takeSubfolder(path, from, isPresent);
        continue;
      }
      const copied = await this.takeFile(path, from, isPresent, known.get(name));
      if (copied) files.set(name, copied);
    }
    const isWhole =
      this.sources.leftOut.length === leftOutBefore &&
      !sources.has('.git') &&
      [...files.values()].every(([source]) => source !== NEVER_CURRENT);
    return { files: previous.listFor(folder, files), folders, isWhole };
  }

  private async takeSubfolder(path: string, origins: string[], isPresent: boolean): Promise<void> {
    const { tree, previous } = this.options;
    if (!isPresent) fs.mkdirSync(`${tree}/${path}`);
    const isLeft = isPresent && this.only && !this.only.has(path) && previous.folders.has(path);
    if (!isLeft) await this.refreshFolder(path, origins);
  }

  private async takeFile(
    path: string,
    source: string,
    isPresent: boolean,
    known: Copied | undefined,
  ): Promise<Copied | undefined> {
    const { tree, checksCopies } = this.options;
    const stats = this.attempt(path, () => fs.lstatSync(source));
    const mayBeKept = isPresent && !(this.hasNewRules && GIT_SETTINGS.test(path));
    const isCurrent = mayBeKept && stats && known?.[0] === signatureOf(stats);
    if (isCurrent && (!checksCopies || known[1] === this.signCopy(path))) return known;

    // Within the clock's tick, another save would not change the signature, so the copy waits.
    if (stats && isRecent(stats.ctimeMs)) await waitOutTick(stats.ctimeMs);
    const copied = stats && (await this.copy(path, source, stats, isPresent));
    if (!copied) removeTree(`${tree}/${path}`);
    return copied;
  }

  /**
   * Also notes the copy's time, so that commands start only once a write would change the
   * signature.
   */
  private signCopy(path: string): string {
    const stats = fs.lstatSync(`${this.options.tree}/${path}`);
    if (isRecent(stats.ctimeMs)) this.lastCopyTime = Math.max(this.lastCopyTime, stats.ctimeMs);
    return signatureOf(stats);
  }

  private async copy(
    path: string,
    source: string,
    stats: fs.Stats,
    isPresent: boolean,
  ): Promise<Copied | undefined> {
    const { tree, redirect } = this.options;
    const target = `${tree}/${path}`;
    let isSeeded =
      isPresent && this.seededAt !== undefined && !isWrittenSince(stats, this.seededAt);
    if (isPresent && !isSeeded) removeTree(target);
    const reason = this.attempt(path, () => this.reasonToLeaveOut(path, source, stats));
    if (reason) return void this.sources.leaveOut(path, reason);

    const signature = mayBeHalfWritten(stats) ? NEVER_CURRENT : signatureOf(stats);
    if (!isSeeded && stats.size > LARGE_BYTES) isSeeded = await copyOnAnotherThread(source, target);
    return this.attempt(path, () => {
      const { gitConfigs } = this.options.context.hidden;
      const standIn = GIT_SETTINGS.test(path) ? gitConfigs.get(fs.realpathSync(source)) : undefined;
      copyFile({ path, source, stats, target, redirect, isSeeded, standIn });
      this.copied++;
      return [signature, this.signCopy(path)];
    });
  }

  private reasonToLeaveOut(path: string, source: string, stats: fs.Stats): string | undefined {
    const { redirect, context } = this.options;
    const { maxFileMb } = context.settings.view;
    if (!isHoldable(stats)) return 'no longer a file';
    if (stats.size > maxFileMb * MEGABYTE && !isGitPath(path)) return 'over view.maxFileMb';
    const leadsAbove =
      stats.isSymbolicLink() && redirect?.leadsAbove(path, fs.readlinkSync(source));
    return leadsAbove ? 'a link to a folder above the project' : undefined;
  }

  /** Undefined for a file that has vanished or cannot be read. */
  private attempt<T>(path: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (hasCode(error, 'EACCES', 'EPERM', 'EBUSY')) this.sources.leaveOut(path, 'unreadable');
      else if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR')) throw error;
      return undefined;
    }
  }

  private async pause(): Promise<void> {
    const { context, previous, signal } = this.options;
    if (previous.isEmpty && performance.now() - this.lastProgress > PROGRESS_EVERY_MS) {
      context.progress(`Copying the project, once: ${count(this.copied, 'file')}`);
      this.lastProgress = performance.now();
    }
    await yieldToEvents();
    signal?.throwIfAborted();
    this.lastPause = performance.now();
  }
}

/** False if it failed. The caller then copies in the usual way, which reports the same error. */
async function copyOnAnotherThread(source: string, target: string): Promise<boolean> {
  const { COPYFILE_FICLONE, COPYFILE_EXCL } = fs.constants;
  try {
    await fs.promises.copyFile(source, target, COPYFILE_FICLONE | COPYFILE_EXCL);
    return true;
  } catch {
    removeTree(target);
    return false;
  }
}

/** Removes what the project does not have from a folder of the clone. Returns the names left. */
function removeExtraEntries(folder: string, sources: Map<string, CloneSource>): Set<string> {
  const mode = statOf(folder)?.mode ?? 0;
  if ((mode & 0o700) !== 0o700) fs.chmodSync(folder, mode | 0o700);

  const present = new Set<string>();
  for (const item of fs.readdirSync(folder, { withFileTypes: true })) {
    const from = sources.get(item.name)?.from;
    if (from && (Array.isArray(from) ? item.isDirectory() : isHoldable(item)))
      present.add(item.name);
    else if (isGarbled(folder, item.name)) removeGarbled(folder);
    else removeTree(`${folder}/${item.name}`);
  }
  return present;
}

function removeGarbled(folder: string): void {
  for (const name of fs.readdirSync(folder, 'buffer').filter((name) => !isUtf8(name))) {
    fs.rmSync(Buffer.concat([Buffer.from(`${folder}/`), name]), { recursive: true, force: true });
  }
}

const GIT_CONFIG = /(^|\/)\.git\/config(\.worktree)?$/;
/** The settings that tell git that its working tree is elsewhere, or that it has none. */
const WORKTREE_SETTING = /^[ \t]*(worktree[ \t]*=.*|bare[ \t]*=[ \t]*true.*)\r?\n?/gim;
/**
 * A copy has its original's size and time, but not its inode. Without this, git takes every file
 * for touched: `git status` reads them all, and `git checkout .` writes them anew, with other line
 * ends.
 */
const TRUST_COPIES = '\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n';

export interface FileCopy {
  path: string;
  source: string;
  stats: fs.Stats;
  target: string;
  redirect: Redirect | undefined;
  /** Whether `target` is an exact copy already. */
  isSeeded: boolean;
  /** The text to write in place of the source's, which has credentials in it. */
  standIn: string | undefined;
}

/** Copies working-tree bytes, with no git filter, and never as a hard link. */
export function copyFile(copy: FileCopy): void {
  const { path, source, stats, target, redirect, isSeeded } = copy;
  if (stats.isSymbolicLink()) {
    const link = fs.readlinkSync(source);
    if (isSeeded) fs.unlinkSync(target);
    // What the link leads to may not have been copied yet, so the original tells its kind.
    makeLink(redirect?.link(path, link) ?? link, target, target, source);
    return;
  }

  const content = rewrite(copy);
  if (isSeeded && !content) return;
  if (content) {
    fs.rmSync(target, { force: true });
    fs.writeFileSync(target, content, { flag: 'wx' });
    fs.chmodSync(target, stats.mode & 0o777);
  } else {
    fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
  }
  fs.utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

function rewrite({ path, source, stats, redirect, standIn }: FileCopy): Buffer | undefined {
  const given = standIn === undefined ? undefined : Buffer.from(standIn);
  const read = (): Buffer => given ?? fs.readFileSync(source);
  if (GIT_CONFIG.test(path)) {
    const text = read().toString('latin1').replace(WORKTREE_SETTING, '');
    return Buffer.from(text + TRUST_COPIES, 'latin1');
  }
  if (!redirect || !Redirect.mayApply(path, stats.mode, stats.size)) return given;
  return redirect.content(path, read()) ?? given;
}

/**
 * Fills an empty folder with APFS clones of `sources`, which Node cannot make. The caller still
 * checks every file. False, with the folder empty again, if `cp` failed, as it does across volumes.
 */
async function seedWithCp(
  sources: string[],
  tree: string,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  try {
    await askProgram('/bin/cp', ['-cRp', ...sources, tree], { signal });
    return true;
  } catch {
    removeTree(tree);
    fs.mkdirSync(tree);
    return false;
  }
}
