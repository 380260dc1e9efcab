import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { findSetAside, moveAside } from '../platform/damage.ts';
import { createUnflushed, flushFiles, makePrivateFolder } from '../platform/durable-file.ts';
import { explain, HamsterError, hasCode, unlessMissing } from '../platform/errors.ts';

export function hashOf(content: Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

export class LostVersionError extends HamsterError {
  readonly hash: string;

  constructor(hash: string, file: string, kept: string | undefined) {
    const problem = kept ? `damaged: ${file}. It is kept as ${kept}` : `missing: ${file}`;
    super(`A stored version of a file is ${problem}.`, {
      hint: 'Nothing was changed. Restore it from a backup, or discard the path that needs it.',
    });
    this.hash = hash;
  }
}

/** File contents, stored once each under their hash. */
export class Blobs {
  readonly folder: string;
  private readonly unflushed = new Set<string>();

  constructor(folder: string) {
    this.folder = folder;
  }

  fileOf(hash: string): string {
    return join(this.folder, hash.slice(0, 2), hash.slice(2));
  }

  /** Stores `content`. It survives a power cut only after the next `flush`. */
  put(content: Buffer): string {
    const hash = hashOf(content);
    const file = this.fileOf(hash);
    try {
      store(file, content);
    } catch (error) {
      // With its bare code, this would pass for a project file that cannot be read, and be skipped.
      throw hasCode(error, 'EACCES', 'EPERM') ? explain(error) : error;
    }
    this.unflushed.add(file);
    return hash;
  }

  /** Rejects a missing or altered blob: it must never pass for an empty or absent file. */
  read(hash: string): Buffer {
    const file = this.fileOf(hash);
    const content = unlessMissing(() => fs.readFileSync(file));
    if (content && hashOf(content) === hash) return content;

    const kept = content ? moveAside(file) : findSetAside(file).at(-1);
    // Another Hamster may have stored it afresh just before the move.
    if (kept && hashOf(fs.readFileSync(kept)) === hash) {
      fs.renameSync(kept, file);
      return this.read(hash);
    }
    throw new LostVersionError(hash, file, kept);
  }

  has(hash: string): boolean {
    return fs.existsSync(this.fileOf(hash));
  }

  /** Called before any record that names new blobs. One batch is cheaper than a flush for each. */
  flush(): void {
    const files = [...this.unflushed];
    if (files.length > 0) flushFiles(files, [...files.map(dirname), this.folder]);
    this.unflushed.clear();
  }
}

function store(file: string, content: Buffer): void {
  const isStored = unlessMissing(() => fs.readFileSync(file))?.equals(content);
  // A fresh time keeps clean-up away from a blob that no record names yet.
  if (isStored) fs.utimesSync(file, new Date(), new Date());
  else writeInOneStep(file, content);
}

function writeInOneStep(file: string, content: Buffer): void {
  const temporary = `${file}.${randomUUID()}.tmp`;
  makePrivateFolder(dirname(file));
  try {
    createUnflushed(temporary, content, 0o600);
    fs.renameSync(temporary, file);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
}
