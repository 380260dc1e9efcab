/** A finding of a code review. */

import * as z from 'zod';
import { CRITICAL_CHECKS, INFORMATIONAL_CHECKS } from './prompts.ts';

export type FindingCategory = keyof typeof CRITICAL_CHECKS | keyof typeof INFORMATIONAL_CHECKS;
export type FindingSeverity = 'critical' | 'informational';

export const CATEGORIES = Object.keys({
  ...CRITICAL_CHECKS,
  ...INFORMATIONAL_CHECKS,
}) as FindingCategory[];

export interface Finding {
  severity: FindingSeverity;
  category: FindingCategory;
  /** Relative to the project's root. */
  path: string;
  /** Counted from 1. In a file that the change deletes, a line of its last version. */
  line: number;
  /** What that line holds. Empty where it may hold a secret. */
  code: string;
  problem: string;
  /** Empty if the reviewer suggested none. */
  fix: string;
}

/** The category decides the severity, so that a model cannot report an injection as a mere note. */
export function severityOf(category: FindingCategory): FindingSeverity {
  return category in CRITICAL_CHECKS ? 'critical' : 'informational';
}

export function isCritical({ severity }: Finding): boolean {
  return severity === 'critical';
}

/**
 * Sorts the critical ones first, then by place. It drops duplicates, which parts of a large diff
 * may give.
 */
export function inReportOrder(findings: readonly Finding[]): Finding[] {
  const keyOf = ({ path, line, category, problem }: Finding): string =>
    [path, line, category, problem].join('\0');
  return [...new Map(findings.map((finding) => [keyOf(finding), finding])).values()].sort(
    (a, b) =>
      Number(isCritical(b)) - Number(isCritical(a)) ||
      a.path.localeCompare(b.path, 'en') ||
      a.line - b.line,
  );
}

const findingSchema = z.object({
  severity: z.enum(['critical', 'informational']),
  category: z.enum(CATEGORIES),
  path: z.string(),
  line: z.int(),
  code: z.string(),
  problem: z.string(),
  fix: z.string(),
});

/** Parses a wave's code review from a ship's journal, or from a container's events. */
export const waveReviewSchema = z.object({
  wave: z.int(),
  status: z.enum(['reviewed', 'not-reviewed', 'small']),
  reason: z.string().optional(),
  findings: z.array(findingSchema),
});
