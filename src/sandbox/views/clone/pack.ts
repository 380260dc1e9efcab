import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../../draft/blobs.ts';
import { createFile } from '../../../platform/durable-file.ts';
import { unlessMissing } from '../../../platform/errors.ts';

const NAME = /^manifest-[\w-]+\.pack$/;

export const labelSchema = z.object({ name: z.string().regex(NAME), checksum: z.string() });

/** Many texts in one file that never changes. Only those that are needed are ever decoded. */
export interface Pack {
  label: z.infer<typeof labelSchema>;
  bytes: Buffer;
}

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
  const bytes = Buffer.from(texts.join(''));
  const label = { name: `manifest-${randomUUID()}.pack`, checksum: hashOf(bytes) };
  createFile(join(place, label.name), bytes, 0o600);
  return { pack: { label, bytes }, spans };
}

/** Undefined if it is missing, or not as it was written. */
export function readPack(place: string, label: Pack['label']): Pack | undefined {
  const bytes = unlessMissing(() => fs.readFileSync(join(place, label.name)));
  return bytes && hashOf(bytes) === label.checksum ? { label, bytes } : undefined;
}

export function removeOtherPacks(place: string, kept: Pack | undefined): void {
  for (const name of fs.readdirSync(place)) {
    if (NAME.test(name) && name !== kept?.label.name) fs.rmSync(join(place, name));
  }
}
