/** Writes the plugin into a folder. It replaces or removes only bytes that an earlier export wrote. */

import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../draft/blobs.ts';
import { parentsOf, pathSchema } from '../../draft/paths.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError, unlessMissing } from '../../platform/errors.ts';
import { readStored } from '../../platform/stored-json.ts';
import { listSome } from '../../platform/wording.ts';
import type { PluginTree } from './tree.ts';

export const RECEIPT = '.hamster-export.json';

const receiptSchema = z.object({
  format: z.literal(1),
  /** The SHA-256 of each path. */
  files: z.record(pathSchema, z.hash('sha256')),
});

export function writeTree(folder: string, tree: PluginTree): void {
  if (unlessMissing(() => fs.statSync(folder))?.isDirectory() === false) {
    throw new HamsterError(`${folder} is not a folder.`, { hint: 'Name a new or an empty one.' });
  }
  const earlier = readStored(join(folder, RECEIPT), receiptSchema)?.files ?? {};
  const files = Object.fromEntries([...tree].map(([path, content]) => [path, hashOf(content)]));

  const inTheWay = [...tree.keys()].filter((path) => {
    const found = look(folder, path);
    return found !== 'absent' && found !== files[path] && found !== earlier[path];
  });
  if (inTheWay.length > 0) {
    throw new HamsterError(
      `Nothing was written: in ${folder}, it would replace ${listSome(inTheWay)}.`,
      {
        hint: 'Hamster did not write those as they are now. Move them away, or use another folder.',
      },
    );
  }

  for (const [path, hash] of Object.entries(earlier)) {
    if (!tree.has(path) && look(folder, path) === hash) fs.rmSync(join(folder, path));
  }
  for (const [path, content] of tree) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    if (look(folder, path) !== files[path]) replaceFile(join(folder, path), content, 0o644);
  }
  // Last, so that after a crash every file is known either by this receipt or by its new bytes.
  replaceFile(join(folder, RECEIPT), `${JSON.stringify({ format: 1, files }, null, 2)}\n`, 0o644);
}

/** A file's hash. A link, at the path or above it, is `other`: what it leads to is not the plugin's. */
function look(folder: string, path: string): string | 'absent' | 'other' {
  for (const part of [...parentsOf(path), path]) {
    const stats = unlessMissing(() => fs.lstatSync(join(folder, part)));
    if (!stats) return 'absent';
    if (!(part === path ? stats.isFile() : stats.isDirectory())) return 'other';
  }
  return hashOf(fs.readFileSync(join(folder, path)));
}
