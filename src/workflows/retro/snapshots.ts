/** What each retro keeps, so that the next one of the same period can show trends. */

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';
import { metricsSchema } from './figures.ts';
import type { Window } from './window.ts';

const snapshotSchema = z.object({ time: z.iso.datetime(), metrics: metricsSchema });
const fileSchema = z.object({ format: z.literal(1), retros: z.array(snapshotSchema) });

export type Snapshot = z.infer<typeof snapshotSchema>;

/**
 * Stores this retro and gives the one to compare it with. One that repeats the last, as when it is
 * run again for `--json`, takes that one's place and so shows the same trends.
 */
export function swapSnapshot(
  project: Project,
  window: Window,
  now: Snapshot,
): Snapshot | undefined {
  const file = join(project.folder, 'retros', `${window.name}.json`);
  const loss = 'The trends of this period start afresh.';
  const [last, before] = readOrSetAside(file, fileSchema, loss)?.retros ?? [];
  const previous = before && isDeepStrictEqual(last?.metrics, now.metrics) ? before : last;
  replaceFile(file, JSON.stringify({ format: 1, retros: previous ? [now, previous] : [now] }));
  return previous;
}
