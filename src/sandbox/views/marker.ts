/** The file that says that a draft's layer is in a view, and whose writes that view holds. */

import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { statOf } from '../../draft/disk.ts';
import type { Draft } from '../../draft/draft.ts';
import { recordSchema } from '../../draft/history.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { readStored } from '../../platform/stored-json.ts';
import { viewFolderOf } from './layer.ts';
import { signatureOf } from './signature.ts';

const markerSchema = z.object({
  format: z.literal(1),
  address: z.object({
    kind: z.enum(['overlay', 'clone']),
    slot: z.string().optional(),
    since: z.number(),
  }),
  /** Present only while the view is complete and commands may be writing to it. */
  writer: z
    .object({
      command: z.string(),
      activity: recordSchema.shape.activity.optional(),
      isCheck: z.boolean().optional(),
    })
    .optional(),
});

type Marker = Omit<z.infer<typeof markerSchema>, 'format'>;

export function markerFile(viewFolder: string): string {
  return join(viewFolder, 'showing.json');
}

export function hasMarker(draft: Draft): boolean {
  return fs.existsSync(markerFile(viewFolderOf(draft)));
}

/** Differs whenever the marker has been written or removed. */
export function signMarker(draft: Draft): string | undefined {
  const stats = statOf(markerFile(viewFolderOf(draft)));
  return stats && signatureOf(stats);
}

export function readMarker(draft: Draft): Marker | undefined {
  return readStored(markerFile(viewFolderOf(draft)), markerSchema);
}

export function writeMarker(draft: Draft, marker: Marker): void {
  const stored = markerSchema.parse({ format: 1, ...marker });
  replaceFile(markerFile(viewFolderOf(draft)), JSON.stringify(stored));
}

export function removeMarker(draft: Draft): void {
  fs.rmSync(markerFile(viewFolderOf(draft)), { force: true });
}
