/** A wave's review as it is read back: from a journal, or out of a container. */

import * as z from 'zod';
import { CATEGORIES } from './finding.ts';

const findingSchema = z.object({
  severity: z.enum(['critical', 'informational']),
  category: z.enum(CATEGORIES),
  path: z.string(),
  line: z.int(),
  code: z.string(),
  problem: z.string(),
  fix: z.string(),
});

export const reviewSchema = z.object({
  wave: z.int(),
  status: z.enum(['reviewed', 'not-reviewed', 'small']),
  reason: z.string().optional(),
  findings: z.array(findingSchema),
});
