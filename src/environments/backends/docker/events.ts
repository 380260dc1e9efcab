/** A ship's events as they come out of a container, to be stored and shown. */

import * as z from 'zod';
import { verdictSchema } from '../../../checks/verdict.ts';
import { waveReviewSchema } from '../../../workflows/code-review/finding.ts';
import type { ShipEvent, ShipReport } from '../../../workflows/ship/events.ts';

const anyText = z.string();
const commitId = z.hex().min(40).max(64);
/** It may become an argument of git. */
const branch = anyText.regex(/^\w[^\s\p{Cc}]*$/u);
const task = z.object({ id: anyText, title: anyText });
const failedChecks = z.array(z.object({ check: anyText, output: anyText })).optional();

/** JSON leaves out a field that is undefined. */
const orUndefined = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.optional().transform((value) => value);

const usage = z.object({
  promptTokens: z.number(),
  completionTokens: z.number(),
  cachedTokens: z.number(),
  cost: z.number().optional(),
  isEstimate: z.literal(true).optional(),
});

export const reportSchema: z.ZodType<ShipReport> = z.object({
  outcome: z.enum(['shipped', 'blocked', 'failed', 'interrupted']),
  brief: z.object({ slug: anyText, title: anyText, path: anyText }),
  branch,
  tip: commitId,
  heldAt: orUndefined(anyText),
  done: z.array(task),
  blocked: z.array(task.extend({ reason: anyText, failedChecks })),
  unfinished: z.array(task),
  commits: z.array(z.object({ id: commitId, subject: anyText })),
  resolutions: z.array(z.object({ task: anyText, text: anyText })),
  reviews: z.array(waveReviewSchema),
  notes: z.array(anyText),
  validation: orUndefined(
    verdictSchema.extend({ stale: orUndefined(z.enum(['draft', 'project'])) }),
  ),
  usage,
});

const untimedEvent = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('start'),
    brief: anyText,
    branch,
    waves: z.array(z.object({ number: z.int(), tasks: z.array(task) })),
    done: z.array(task),
  }),
  z.object({ type: z.literal('wave'), number: z.int() }),
  z.object({
    type: z.literal('task'),
    task: anyText,
    state: z.enum(['waiting', 'working', 'queued', 'landing', 'done', 'blocked']),
    reason: anyText.optional(),
    failedChecks,
  }),
  z.object({
    type: z.literal('step'),
    task: anyText.optional(),
    step: orUndefined(z.union([anyText, z.object({ name: anyText, subject: anyText })])),
  }),
  z.object({ type: z.literal('usage'), task: anyText.optional(), usage }),
  z.object({ type: z.literal('commit'), id: commitId, subject: anyText }),
  waveReviewSchema.extend({ type: z.literal('review') }),
  z.object({ type: z.literal('notice'), text: anyText }),
  z.object({ type: z.literal('report'), report: reportSchema }),
]);

export const eventSchema: z.ZodType<ShipEvent> = untimedEvent.and(z.object({ time: z.number() }));
