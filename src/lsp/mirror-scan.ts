/** Works out what a mirror holds for the project and the draft's ignored output. */

import fs from 'node:fs';
import { dirname, join, posix, resolve, sep } from 'node:path';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Settings } from '../config/settings.ts';
import { statOf } from '../draft/disk.ts';
import { signatureOf, waitOutTick } from '../draft/files/signature.ts';
import { listFolder } from '../draft/files/walk.ts';
import { childPath, parentsOf, pathInside } from '../draft/paths.ts';
import { HamsterError } from '../platform/errors.ts';
import { isSecretPath, matchesPatterns } from '../platform/secrets/names.ts';
import { count, formatSize } from '../platform/wording.ts';
import type { IgnoredOutput } from '../sandbox/index.ts';

const MAX_FILES = 100_000;
const MAX_TOTAL_BYTES = 512 * 1024 * 1024;
export const MAX_MIRRORED_BYTES = 4 * 1024 * 1024;
const PAUSE_EVERY_MS = 20;

/** Folders whose every entry is an installed package. */
const PACKAGES = /(^|\/)(node_modules(\/@[^/]+)?|site-packages)$/;
const NAMES_PROJECT = /\.(pth|egg-link)$/;
const INTERPRETER = /^(pyvenv\.cfg|python[\d.]*(\.exe)?)$/;
const SKIPPED = new Set(['.git', '__pycache__', '.tox', '.nox', '.next', '.cache', '.pnpm-store']);
/**
 * A folder with one of these is a build cache, such as Cargo's `target`, or a Conda environment.
 */
const SKIPPED_BY = ['CACHEDIR.TAG', 'conda-meta'];

export interface MirrorItem {
  /** A copy of the file at `source`, or a link to it. */
  kind: 'copy' | 'link';
  source: string;
  /** Differs whenever the content does. */
  version: string;
  /** Part of what is installed, as opposed to the project's own code. */
  isDependency: boolean;
}

export interface MirrorTree {
  items: Map<string, MirrorItem>;
  /** The real folders of packages that links lead into. */
  lent: Set<string>;
}

export interface MirrorScanOptions {
  projectRoot: string;
  /** Every path by which a link or an editable install may name the project. */
  aliases: string[];
  mirrorRoot: string;
  settings: Settings;
  output: IgnoredOutput;
  wants(path: string): boolean;
  signal: AbortSignal;
}

export class MirrorScan {
  private readonly options: MirrorScanOptions;
  private readonly lister: Lister;
  private readonly tree: MirrorTree = { items: new Map(), lent: new Set() };
  private bytes = 0;
  private lastWrite = 0;
  private lastPause = performance.now();

  constructor(options: MirrorScanOptions) {
    this.options = options;
    this.lister = new Lister(options.projectRoot, options.output);
  }

  async run(): Promise<MirrorTree> {
    await this.visit('', this.lister.origins, false);
    // Within the clock's tick, another save would not change a signature, so the copy waits.
    await waitOutTick(this.lastWrite);
    return this.tree;
  }

  private async visit(folder: string, origins: string[], inEnvironment: boolean): Promise<void> {
    await this.pause();
    const listing = this.lister.list(folder, origins);
    const isEnvironment = inEnvironment || (folder !== '' && listing.has('pyvenv.cfg'));
    if (folder && !isEnvironment && SKIPPED_BY.some((name) => listing.has(name))) return;
    const holdsPackages = PACKAGES.test(folder);

    for (const [name, versions] of listing) {
      const path = childPath(folder, name);
      if (holdsPackages && !PACKAGES.test(path)) this.takePackage(path, versions);
      else if (!versions[0].entry.isDirectory()) this.takeLeaf(path, versions[0], isEnvironment);
      else if (!this.isSkipped(path)) await this.visit(path, foldersIn(versions), isEnvironment);
    }
  }

  private takeLeaf(path: string, { origin, entry }: ListedEntry, inEnvironment: boolean): void {
    if (entry.isSymbolicLink()) {
      this.takeLink(path, origin, inEnvironment || PACKAGES.test(path));
    } else if (inEnvironment ? INTERPRETER.test(entry.name) : this.isWanted(path)) {
      this.takeFile(path, origin, inEnvironment);
    }
  }

  private isSkipped(folder: string): boolean {
    const { exclude } = this.options.settings.view;
    return SKIPPED.has(posix.basename(folder)) || matchesPatterns(`${folder}/`, exclude);
  }

  private isWanted(path: string): boolean {
    const { wants, settings } = this.options;
    if (!wants(path) || posix.basename(path) === '.git') return false;
    return !isSecretPath(path, settings) && !matchesPatterns(path, settings.view.exclude);
  }

  /** A package is linked as a whole. Only what leads back into the project is rewritten. */
  private takePackage(path: string, versions: EntryVersions): void {
    const isWhole = ({ origin }: ListedEntry): boolean =>
      ['package.json', '__init__.py'].some((name) => fs.existsSync(join(origin, path, name)));
    // The output may hold no more of a package than a cache that a command wrote in it.
    const [top, installed] = versions;
    const { origin, entry } =
      installed && top.entry.isDirectory() && !isWhole(top) ? installed : top;
    if (entry.name.startsWith('.') || SKIPPED.has(entry.name)) return;

    const source = join(origin, path);
    this.tree.lent.add(dirname(source));
    if (entry.isSymbolicLink()) this.takeLink(path, origin, true);
    else if (entry.isFile() && NAMES_PROJECT.test(path)) this.takeFile(path, origin, true);
    else this.addLink(path, source, true);
  }

  private takeFile(path: string, origin: string, isDependency: boolean): void {
    const source = join(origin, path);
    const stats = statOf(source);
    if (!stats?.isFile() || (stats.size > MAX_MIRRORED_BYTES && !isDependency)) return;
    this.bytes += stats.size;
    if (this.bytes > MAX_TOTAL_BYTES) throw tooLarge(formatSize(MAX_TOTAL_BYTES));
    this.lastWrite = Math.max(this.lastWrite, stats.ctimeMs <= Date.now() ? stats.ctimeMs : 0);
    // Output is moved for every command, which changes its ctime.
    const version = origin === this.options.projectRoot ? signatureOf(stats) : identityOf(stats);
    this.add(path, { kind: 'copy', source, version, isDependency });
  }

  /**
   * A link to the project's code, as a workspace has for its packages, must lead to the draft's.
   */
  private takeLink(path: string, origin: string, isDependency: boolean): void {
    const { projectRoot, aliases, mirrorRoot } = this.options;
    const target = readLink(join(origin, path));
    if (target === undefined) return;
    const meant = resolve(projectRoot, dirname(path), target);
    const [inside] = aliases.flatMap((alias) => pathInside(alias, meant) ?? []);
    if (inside === undefined) {
      if (isDependency) this.addLink(path, meant, true);
    } else if (isDependency && inside.split(sep).includes('node_modules')) {
      this.addLink(path, join(origin, inside), true);
    } else {
      const source = join(mirrorRoot, inside);
      this.add(path, { kind: 'link', source, version: source, isDependency });
    }
  }

  private addLink(path: string, source: string, isDependency: boolean): void {
    const stats = statOf(source);
    const version = `${source}:${stats ? identityOf(stats) : ''}`;
    this.add(path, { kind: 'link', source, version, isDependency });
  }

  private add(path: string, item: MirrorItem): void {
    if (this.tree.items.set(path, item).size > MAX_FILES) throw tooLarge(count(MAX_FILES, 'file'));
  }

  private async pause(): Promise<void> {
    if (performance.now() - this.lastPause < PAUSE_EVERY_MS) return;
    await yieldToEvents();
    this.options.signal.throwIfAborted();
    this.lastPause = performance.now();
  }
}

function foldersIn(versions: EntryVersions): string[] {
  return versions.filter(({ entry }) => entry.isDirectory()).map(({ origin }) => origin);
}

function tooLarge(limit: string): HamsterError {
  return new HamsterError(`It would need a copy of more than ${limit} of the project.`, {
    hint: 'Leave some folders out with the `view.exclude` setting.',
  });
}

function identityOf({ ino, size, mtimeMs }: fs.Stats): string {
  return `${ino}:${size}:${mtimeMs}`;
}

/** Undefined for a link that has just been removed or replaced. */
function readLink(file: string): string | undefined {
  try {
    return fs.readlinkSync(file);
  } catch {
    return undefined;
  }
}

export interface ListedEntry {
  /** The project's root, or the output's. */
  origin: string;
  entry: fs.Dirent;
}

/** What one name stands for: the project's entry, the output's, or both. The topmost is first. */
export type EntryVersions = [ListedEntry, ...ListedEntry[]];

/** Lists a folder as commands see it: the project's entries, under the draft's ignored output. */
class Lister {
  /** The `origins` with which to list the root folder. */
  readonly origins: string[];
  private readonly projectRoot: string;
  private readonly output: IgnoredOutput;
  private readonly aboveOutput: Set<string>;

  constructor(projectRoot: string, output: IgnoredOutput) {
    this.projectRoot = projectRoot;
    this.output = output;
    this.aboveOutput = new Set([...output.layer.output.keys()].flatMap(parentsOf));
    this.origins = output.layer.output.size > 0 ? [output.root, projectRoot] : [projectRoot];
  }

  /** `origins` are those that have the folder, the topmost first. */
  list(folder: string, origins: readonly string[]): Map<string, EntryVersions> {
    const listing = new Map<string, EntryVersions>();
    for (const origin of origins.toReversed()) {
      for (const entry of this.entriesOf(origin, folder)) {
        // An overlay marks what a command removed with a device.
        if (entry.isCharacterDevice()) listing.delete(entry.name);
        else listing.set(entry.name, [{ origin, entry }, ...(listing.get(entry.name) ?? [])]);
      }
    }
    return listing;
  }

  private entriesOf(origin: string, folder: string): fs.Dirent[] {
    return listFolder(origin, folder).filter(({ name }) => {
      const path = childPath(folder, name);
      return origin === this.projectRoot ? !this.isRemoved(path) : this.leadsToOutput(path);
    });
  }

  private leadsToOutput(path: string): boolean {
    return this.aboveOutput.has(path) || this.output.layer.isOutput(path);
  }

  private isRemoved(path: string): boolean {
    const { layer, root } = this.output;
    return layer.kind === 'clone' && layer.output.has(path) && !statOf(join(root, path));
  }
}
