/** A project and its state folder as one file, which can be unpacked anywhere. */

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { identifyFolder } from '../../src/platform/folder-identity.ts';
import { makeFolder, snapshot } from './folders.ts';

export const RELEASES = 'test/fixtures/releases';

/** `base` holds the folders `project` and `home`. */
export function packState(base: string, file: string) {
  const isCache = (path: string) => /^home\/(compiled|cache|reserve)\b|\.git\/hooks\//.test(path);
  const entries = Object.entries(snapshot(base)).filter(([path]) => !isCache(path));
  const packed = { base, writtenAt: Date.now(), entries };
  fs.writeFileSync(file, brotliCompressSync(JSON.stringify(packed)));
}

/** The project's path, the names made from it and its recorded identity are replaced. */
export function unpackState(file: string) {
  const {
    base: oldBase,
    writtenAt,
    entries,
  } = JSON.parse(`${brotliDecompressSync(fs.readFileSync(file))}`);
  const base = makeFolder();
  const root = join(base, 'project');
  // As on a user's disk, the project's folder is older than the state that was written for it.
  fs.mkdirSync(join(root, '.git'), { recursive: true });
  const keyOf = (path: string) => createHash('sha256').update(path).digest('hex');
  const [oldKey, key] = [keyOf(`${oldBase}/project`), keyOf(root)];
  const move = (text: string) =>
    text
      .replaceAll(oldKey.slice(0, 32), key.slice(0, 32))
      .replaceAll(oldKey.slice(0, 12), key.slice(0, 12))
      .replaceAll(oldBase, base.replaceAll('\\', '/'));

  for (const [path, entry] of entries) {
    const target = join(base, move(path));
    fs.mkdirSync(entry === 'folder' ? target : dirname(target), { recursive: true });
    if (entry.startsWith('-> ')) fs.symlinkSync(move(entry.slice(3)), target);
    if (!/^\d/.test(entry)) continue;
    const content = entry.slice(4);
    const moved = /\.jsonl?$/.test(path) ? move(content) : content;
    const isRecord = /^home\/projects\/[^/]+\/project\.json$/.test(path);
    const record = isRecord && { ...JSON.parse(content), root, identity: identifyFolder(root) };
    const bytes = Buffer.from(record ? JSON.stringify(record) : moved, 'latin1');
    fs.writeFileSync(target, bytes, { mode: Number.parseInt(entry.slice(0, 3), 8) });
  }
  return { root, home: join(base, 'home'), writtenAt };
}
