/**
 * The record of what a clone took from the project. Its index has an entry for each folder. The
 * lists of the folders' files are most of its size, and one command needs few of them, so they lie
 * in a separate file, the pack. Lists that have changed since the pack was written stay in the
 * index.
 */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../../draft/blobs.ts';
import { DamagedStateError } from '../../../platform/damage.ts';
import { createFile, replaceFile } from '../../../platform/durable-file.ts';
import { unlessMissing } from '../../../platform/errors.ts';
import { readStored } from '../../../platform/stored-json.ts';

const PACK_NAME = /^manifest-[\w-]+\.pack$/;

const labelSchema = z.object({ name: z.string().regex(PACK_NAME), checksum: z.string() });

/** Many texts in one file that never changes. Only those that are needed are ever decoded. */
export interface ManifestPack {
  label: z.infer<typeof labelSchema>;
  bytes: Buffer;
}

/** Where a text starts and ends, in bytes. */
export type PackSpan = [start: number, end: number];

function writePack(
  place: string,
  texts: readonly string[],
): { pack: ManifestPack; spans: PackSpan[] } {
  const spans: PackSpan[] = [];
  let size = 0;
  for (const text of texts) {
    const start = size;
    size += Buffer.byteLength(text);
    spans.push([start, size]);
  }
  const bytes = Buffer.from(texts.join(''));
  const label = { name: `manifest-${randomUUID()}.pack`, checksum: hashOf(bytes) };
  createFile(join(place, label.name), bytes, 0o600);
  return { pack: { label, bytes }, spans };
}

/** Undefined if it is missing, or not as it was written. */
function readPack(place: string, label: ManifestPack['label']): ManifestPack | undefined {
  const bytes = unlessMissing(() => fs.readFileSync(join(place, label.name)));
  return bytes && hashOf(bytes) === label.checksum ? { label, bytes } : undefined;
}

function removeOtherPacks(place: string, kept: ManifestPack | undefined): void {
  for (const name of fs.readdirSync(place)) {
    if (PACK_NAME.test(name) && name !== kept?.label.name) fs.rmSync(join(place, name));
  }
}

/** When the lists in the index grow past this, a new pack is written. */
const MAX_LOOSE_CHARACTERS = 256 * 1024;

/** The signatures of a project's file when it was copied, and of its copy. */
export type Copied = readonly [source: string, copy: string];

const folderSchema = z.object({
  /**
   * The signature of the project's folder. Absent if what was taken also depends on other things.
   */
  source: z.string().optional(),
  copy: z.string(),
  /** The copy's permission bits. */
  mode: z.int().optional(),
  folders: z.array(z.string()),
  /** Each file's name and two signatures, joined by slashes; or that text's span in the pack. */
  files: z.union([z.tuple([z.number(), z.number()]), z.string()]),
});

export type CopiedFolder = z.infer<typeof folderSchema>;

const indexSchema = z.object({
  format: z.literal(2),
  pack: labelSchema.optional(),
  rules: z.string(),
  folders: z.array(z.tuple([z.string(), folderSchema])),
  leftOut: z.array(z.string()),
});

interface ManifestContents {
  /** The settings that decided what was taken. */
  rules: string;
  folders: ReadonlyMap<string, CopiedFolder>;
  /** What the clone lacks, each as `path (reason)`. */
  leftOut: string[];
}

export function manifestFile(place: string): string {
  return join(place, 'manifest.json');
}

/** Only a file that is listed here can count as deleted. */
export class CloneManifest implements ManifestContents {
  readonly rules: string;
  readonly folders: ReadonlyMap<string, CopiedFolder>;
  readonly leftOut: string[];
  private readonly place: string;
  private readonly pack: ManifestPack | undefined;
  private readonly unpacked = new Map<string, Map<string, Copied>>();

  static empty(place: string): CloneManifest {
    return new CloneManifest(place, { rules: '', folders: new Map(), leftOut: [] }, undefined);
  }

  static read(place: string): CloneManifest {
    const stored = readStored(manifestFile(place), indexSchema);
    if (!stored) return CloneManifest.empty(place);
    const { pack: label, folders, ...rest } = stored;
    const pack = label && readPack(place, label);
    if (label && !pack) {
      throw new DamagedStateError(manifestFile(place), `${label.name} is missing or has changed`);
    }
    return new CloneManifest(place, { ...rest, folders: new Map(folders) }, pack);
  }

  private constructor(place: string, contents: ManifestContents, pack: ManifestPack | undefined) {
    this.place = place;
    this.rules = contents.rules;
    this.folders = contents.folders;
    this.leftOut = contents.leftOut;
    this.pack = pack;
  }

  /** True until a clone's first copy is complete. */
  get isEmpty(): boolean {
    return this.folders.size === 0;
  }

  /** Replaces this manifest on the disk. `contents` may reuse this manifest's records. */
  replaceWith(contents: ManifestContents): CloneManifest {
    let loose = 0;
    for (const { files } of contents.folders.values()) {
      if (typeof files === 'string') loose += files.length;
    }
    const isLoose = loose <= MAX_LOOSE_CHARACTERS;
    const next = isLoose
      ? new CloneManifest(this.place, contents, this.pack)
      : this.repack(contents);
    const { pack, rules, folders, leftOut } = next;
    const index = { format: 2, pack: pack?.label, rules, folders: [...folders], leftOut };
    replaceFile(manifestFile(this.place), JSON.stringify(index));
    removeOtherPacks(this.place, pack);
    return next;
  }

  /** The files directly in `folder`, by name. */
  filesIn(folder: string): ReadonlyMap<string, Copied> {
    const files = this.unpacked.get(folder) ?? parseFiles(this.listOf(this.folders.get(folder)));
    this.unpacked.set(folder, files);
    return files;
  }

  file(path: string): Copied | undefined {
    const { dir, base } = posix.parse(path);
    return this.filesIn(dir).get(base);
  }

  /** Each folder's signature on one side, where it has one. */
  signatures(side: 'source' | 'copy'): Map<string, string> {
    const signatures = new Map<string, string>();
    for (const [path, { [side]: signature }] of this.folders) {
      if (signature) signatures.set(path, signature);
    }
    return signatures;
  }

  /** `files` in the form of a record. An unchanged list keeps its place in the pack. */
  listFor(folder: string, files: ReadonlyMap<string, Copied>): CopiedFolder['files'] {
    const known = this.folders.get(folder);
    const list = Array.from(files, ([name, copied]) => [name, ...copied].join('/')).join('/');
    return known && this.listOf(known) === list ? known.files : list;
  }

  private listOf(record: CopiedFolder | undefined): string {
    const files = record?.files ?? '';
    if (typeof files === 'string') return files;
    return this.pack?.bytes.toString('utf8', ...files) ?? '';
  }

  private repack(contents: ManifestContents): CloneManifest {
    const records = [...contents.folders];
    const lists = records.map(([, record]) => this.listOf(record));
    const { pack, spans } = writePack(this.place, lists);
    const folders = new Map(
      records.map(([path, record], index) => [path, { ...record, files: spans[index] ?? '' }]),
    );
    return new CloneManifest(this.place, { ...contents, folders }, pack);
  }
}

function parseFiles(list: string): Map<string, Copied> {
  const fields = list.split('/');
  const field = (index: number): string => fields[index] ?? '';
  const files = new Map<string, Copied>();
  for (let index = 0; index + 2 < fields.length; index += 3) {
    files.set(field(index), [field(index + 1), field(index + 2)]);
  }
  return files;
}
