/** What a program passes in. Types do not bind JavaScript, and a slip must not reach the files. */

import * as z from 'zod';
import { UsageError } from '../platform/errors.ts';

const callback = z.custom((value) => typeof value === 'function', 'expected a function').optional();
const signal = z.instanceof(AbortSignal).optional();

const SCHEMAS = {
  openDraft: z.strictObject({
    cwd: z.string().min(1).optional(),
    id: z.string().optional(),
    settings: z.looseObject({}).optional(),
    allowHomeFolder: z.boolean().optional(),
    onNotice: callback,
  }),
  exec: z.strictObject({
    timeout: z.number().positive().or(z.literal(Number.POSITIVE_INFINITY)).optional(),
    network: z.boolean().optional(),
    signal,
  }),
  run: z.strictObject({ onEvent: callback, onQuestion: callback, signal }),
  apply: z.strictObject({
    paths: z.array(z.string().min(1)).optional(),
    take: z.enum(['mine', 'draft']).optional(),
    force: z.boolean().optional(),
  }),
};

/** An unknown option is refused: with `path` for `paths`, an apply would take everything. */
export function checkOptions(call: keyof typeof SCHEMAS, options: unknown): void {
  const schema = SCHEMAS[call];
  const { error } = schema.safeParse(options);
  if (!error) return;
  throw new UsageError(
    `Wrong options for ${call}.\n${z.prettifyError(error)}`,
    `It takes: ${Object.keys(schema.shape).join(', ')}.`,
  );
}
