import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { statOf } from '../../../draft/disk.ts';
import { createFile } from '../../../platform/durable-file.ts';

const NAME = /^manifest-[\w-]+\.pack$/;

export const packSchema = z.object({ name: z.string().regex(NAME), size: z.number() });

/** Many texts in one file that never changes, from which each can be read alone. */
export type Pack = z.infer<typeof packSchema>;

/** Where a text starts and ends, in bytes. */
export type Span = [start: number, end: number];

export function writePack(place: string, texts: readonly string[]): { pack: Pack; spans: Span[] } {
  const spans: Span[] = [];
  let size = 0;
  for (const text of texts) {
    const start = size;
    size += Buffer.byteLength(text);
    spans.push([start, size]);
  }
  const name = `manifest-${randomUUID()}.pack`;
  createFile(join(place, name), texts.join(''), 0o600);
  return { pack: { name, size }, spans };
}

export function readSpan(place: string, pack: Pack, [start, end]: Span): string {
  const bytes = Buffer.alloc(end - start);
  const descriptor = fs.openSync(join(place, pack.name), 'r');
  try {
    fs.readSync(descriptor, bytes, { position: start });
  } finally {
    fs.closeSync(descriptor);
  }
  return bytes.toString();
}

export function isWhole(place: string, pack: Pack): boolean {
  return statOf(join(place, pack.name))?.size === pack.size;
}

export function removeOtherPacks(place: string, kept: Pack | undefined): void {
  for (const name of fs.readdirSync(place)) {
    if (NAME.test(name) && name !== kept?.name) fs.rmSync(join(place, name));
  }
}
