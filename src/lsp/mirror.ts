/**
 * A language server's own view of the draft. It holds copies of the files that the server reads
 * and links to installed packages, so it is small however large the dependencies are. Only Hamster
 * writes to it, and nothing in it is ever collected.
 */

import fs from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Settings } from '../config/settings.ts';
import { statOf } from '../draft/disk.ts';
import type { Draft } from '../draft/draft.ts';
import type { Entry } from '../draft/entry.ts';
import { makeWay, removeEmptyParents, removeIn } from '../draft/files/confined.ts';
import { parentsOf, pathInside } from '../draft/paths.ts';
import { hasCode } from '../platform/errors.ts';
import { removeTree } from '../platform/remove-tree.ts';
import { isSecretPath } from '../platform/secrets/names.ts';
import { Redirect, readOutput } from '../sandbox/index.ts';
import { MAX_MIRRORED_BYTES, type MirrorItem, MirrorScan, type MirrorTree } from './mirror-scan.ts';

const FILES_PER_PAUSE = 100;

export interface MirrorOptions {
  draft: Draft;
  settings: Settings;
  /** The folder to make the mirror in. */
  folder: string;
  /** Whether the server reads this file of the project. */
  wants(path: string): boolean;
}

export interface FileEvent {
  path: string;
  kind: 'created' | 'changed' | 'deleted';
}

/** What to show in place of the project's files. */
export type Overrides = ReadonlyMap<string, Entry>;

export class Mirror {
  readonly root: string;
  private readonly options: MirrorOptions;
  private readonly shown = new Map<string, MirrorItem>();
  private tree: MirrorTree = { items: new Map(), lent: new Set() };
  private redirects: Redirect[] = [];
  private origins: string[] = [];

  constructor(options: MirrorOptions) {
    this.options = options;
    // Tools name things after their folder, so the mirror's has the project's name.
    this.root = join(options.folder, 'tree', basename(options.draft.project.root));
    fs.mkdirSync(this.root, { recursive: true });
  }

  get items(): ReadonlyMap<string, MirrorItem> {
    return this.shown;
  }

  /** The folders outside the mirror that its links lead into. */
  get lent(): string[] {
    return [...this.tree.lent];
  }

  /** Looks at the project afresh. The mirror follows at the next `show`. */
  async scan(signal: AbortSignal): Promise<void> {
    const { draft, settings, wants } = this.options;
    const projectRoot = draft.project.root;
    const output = readOutput(draft);
    const mirrorRoot = this.root;
    const aliases = [
      ...new Set([projectRoot, draft.project.original.root, output.layer.seenAt ?? projectRoot]),
    ];
    const places = { projectRoot, aliases, mirrorRoot, output };
    this.tree = await new MirrorScan({ ...places, settings, wants, signal }).run();
    this.origins = [mirrorRoot, output.root, projectRoot];
    this.redirects = aliases.map((from) => new Redirect(from, mirrorRoot));
  }

  /** Makes the mirror hold the project as last scanned, under `overrides`. */
  async show(overrides: Overrides, signal: AbortSignal): Promise<FileEvent[]> {
    const wanted = this.plan(overrides);
    const events: FileEvent[] = [];
    for (const path of this.shown.keys()) if (!wanted.has(path)) this.remove(path, events);
    for (const [path, item] of wanted) {
      if (this.shown.get(path)?.version === item.version) continue;
      this.place(path, item, events);
      if (events.length % FILES_PER_PAUSE === 0) await yieldToEvents(undefined, { signal });
    }
    return events;
  }

  /** The text of a file that the mirror has a copy of. */
  read(path: string): string | undefined {
    if (this.shown.get(path)?.kind !== 'copy') return undefined;
    return new TextDecoder().decode(fs.readFileSync(join(this.root, path)));
  }

  /** Turns a file into a link to a copy, which a reader sees at `seenAt`, until it next changes. */
  divert(path: string, copy: string, seenAt: string): void {
    const item = this.shown.get(path);
    if (item?.kind === 'copy') fs.writeFileSync(copy, fs.readFileSync(item.source));
    makeWay(this.root, path, (file) => {
      removeTree(file);
      fs.symlinkSync(seenAt, file);
    });
  }

  /** The project path of a file that a server names, whether in the mirror or behind a link. */
  pathOf(file: string): string | undefined {
    const paths = this.origins.flatMap((origin) => pathInside(origin, file) ?? []);
    return paths[0]?.split(sep).join('/');
  }

  /** A server's message, with the mirror's paths turned into project paths. */
  withProjectPaths(text: string): string {
    return text.replaceAll(this.root + sep, '').replaceAll(this.root, '.');
  }

  /** What `show` would make the mirror hold. */
  plan(overrides: Overrides): ReadonlyMap<string, MirrorItem> {
    const wanted = new Map(this.tree.items);
    const taken = new Set<string>();
    for (const [path, entry] of overrides) {
      wanted.delete(path);
      const item = this.itemFor(path, entry);
      if (!item) continue;
      for (const parent of parentsOf(path)) {
        // A linked package stays as it was installed.
        if (!wanted.get(parent)?.isDependency) wanted.delete(parent);
      }
      wanted.set(path, item);
      taken.add(path);
    }
    const isBlocked = (path: string): boolean => parentsOf(path).some((up) => wanted.has(up));
    const replacesFolder = (path: string): boolean =>
      this.options.draft.project.stat(path)?.isDirectory() ?? false;
    const suspects = [...taken].some(replacesFolder) ? [...wanted.keys()] : [...taken];
    for (const path of suspects.filter(isBlocked)) wanted.delete(path);
    return wanted;
  }

  private itemFor(path: string, entry: Entry): MirrorItem | undefined {
    const { draft, settings, wants } = this.options;
    const { root, blobs } = draft.project;
    if (entry.kind === 'absent' || isSecretPath(path, settings)) return undefined;
    if (entry.kind === 'symlink') {
      const inside = pathInside(root, resolve(root, dirname(path), entry.target));
      if (inside === undefined) return undefined;
      const source = join(this.root, inside);
      return { kind: 'link', source, version: source, isDependency: false };
    }
    const source = blobs.fileOf(entry.hash);
    if (!wants(path) || (statOf(source)?.size ?? 0) > MAX_MIRRORED_BYTES) return undefined;
    return { kind: 'copy', source, version: entry.hash, isDependency: false };
  }

  private place(path: string, item: MirrorItem, events: FileEvent[]): void {
    try {
      makeWay(this.root, path, (file) => {
        removeTree(file);
        if (item.kind === 'link') fs.symlinkSync(item.source, file, linkTypeFor(item.source));
        else if (item.isDependency) this.copyRedirected(path, item.source, file);
        else fs.writeFileSync(file, fs.readFileSync(item.source), { flag: 'wx' });
      });
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES', 'EPERM')) throw error;
      this.remove(path, events);
      return;
    }
    events.push({ path, kind: this.shown.has(path) ? 'changed' : 'created' });
    this.shown.set(path, item);
  }

  /** An editable install names the project, and must lead to the draft's code. */
  private copyRedirected(path: string, source: string, file: string): void {
    let content: Buffer = fs.readFileSync(source);
    for (const redirect of this.redirects) content = redirect.content(path, content) ?? content;
    fs.writeFileSync(file, content, { flag: 'wx', mode: fs.statSync(source).mode });
  }

  private remove(path: string, events: FileEvent[]): void {
    removeIn(this.root, path);
    removeEmptyParents(this.root, path);
    if (this.shown.delete(path)) events.push({ path, kind: 'deleted' });
  }
}

/** On Windows, a junction needs no privilege. Other systems ignore the type. */
function linkTypeFor(source: string): 'file' | 'junction' {
  return statOf(source)?.isFile() ? 'file' : 'junction';
}
