import * as z from 'zod';
import { parseJson } from '../../platform/parse-json.ts';
import type { Category, Finding } from './finding.ts';
import { CATEGORIES, severityOf } from './finding.ts';

/** `SQL safety` and `secrets` mean what `sql-safety` and `secret` do. */
function toCategory(name: string): string {
  const plain = name
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, '-')
    .replace(/ies$/, 'y');
  return CATEGORIES.find((category) => plain.startsWith(category)) ?? name;
}

const optionalText = z
  .string()
  .nullish()
  .transform((text) => text?.trim() ?? '');

const replySchema = z.object({
  findings: z.array(
    z.object({
      category: z
        .string()
        .transform(toCategory)
        .pipe(z.enum(CATEGORIES as [Category])),
      path: z.string().min(1),
      line: z.coerce.number().int(),
      code: optionalText,
      problem: z.string().trim().min(1),
      fix: optionalText,
    }),
  ),
});

/** The findings are only claims, until they have been placed in the files. */
export type Reading = { claims: Finding[] } | { complaint: string };

export function readReply(reply: string): Reading {
  const value = findObject(reply);
  if (value === undefined) return { complaint: 'it has no JSON object with "findings"' };
  const { data, error } = replySchema.safeParse(value);
  if (data) {
    const claims = data.findings.map((one) => ({ severity: severityOf(one.category), ...one }));
    return { claims };
  }
  const [issue] = error.issues;
  return { complaint: `"${issue?.path.join('.')}" is wrong (${issue?.message})` };
}

/**
 * Models wrap JSON in fences and prose. Only the last object counts: if that one is cut off, an
 * example or a first thought before it must not pass for the answer.
 */
function findObject(reply: string): unknown {
  const start = [...reply.matchAll(/\{\s*"findings"\s*:/g)].at(-1)?.index ?? reply.indexOf('{');
  if (start === -1) return undefined;
  for (let end = reply.indexOf('}', start); end !== -1; end = reply.indexOf('}', end + 1)) {
    const value = parseJson(reply.slice(start, end + 1));
    if (value !== undefined) return value;
  }
  return undefined;
}
