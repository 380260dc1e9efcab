import * as z from 'zod';
import { parseJson } from '../platform/parse-json.ts';
import { printableLine } from '../platform/printable.ts';
import { headline } from '../platform/wording.ts';
import { askedWait, waitForReset } from './retry.ts';

/** What a server said went wrong, whichever of the many shapes it said it in. */
export interface Complaint {
  /** The HTTP status, or the code of an error inside a stream. */
  status: number | undefined;
  /** Such as `rate_limit_exceeded`; empty if there is none. */
  type: string;
  /** One printable line with no key and no JSON in it; it may be empty. */
  text: string;
  retryable?: boolean;
  /** The wait that the server asked for in so many words. */
  retryAfterMs?: number;
  /** The time until its rate limit is lifted, which it may tell with any response. */
  resetMs?: number;
  contextSize?: number;
}

const word = z.string().optional().catch(undefined);
const amount = z.number().optional().catch(undefined);

const errorSchema = z.object({
  message: z.unknown().optional(),
  detail: z.unknown().optional(),
  param: word,
  code: z.union([z.number(), z.string()]).optional().catch(undefined),
  type: word,
  error_type: word,
  http_status: amount,
  n_ctx: amount,
  metadata: z
    .object({
      error_type: word,
      limit_source: word,
      raw: word,
      headers: z.record(z.string(), z.coerce.string()).optional().catch(undefined),
    })
    .optional()
    .catch({}),
  /** Google's. */
  details: z
    .array(z.object({ retryDelay: word }))
    .optional()
    .catch(undefined),
  availability: z
    .object({ retryable: z.boolean().optional(), retry_after: amount })
    .optional()
    .catch({}),
});

type ErrorFields = z.output<typeof errorSchema>;

export interface FailedResponse {
  /** Parsed if it was JSON. */
  body: unknown;
  status?: number;
  headers?: Iterable<[string, string]>;
}

export function readComplaint(response: FailedResponse, apiKey: string | undefined): Complaint {
  const error = errorFields(response.body);
  const { metadata, availability, code } = error;
  const isCreditInFlight = metadata?.limit_source === 'openrouter_in_flight_budget';
  const namedCode = typeof code === 'string' ? code : undefined;
  const text = describe(error, apiKey);
  // OpenRouter repeats the headers in the body, which is all that an error in a stream has.
  const given = [...Object.entries(metadata?.headers ?? {}), ...(response.headers ?? [])];
  const headers = new Map(given.map(([name, value]) => [name.toLowerCase(), value]));
  const stated =
    availability?.retry_after ??
    error.details?.find(({ retryDelay }) => retryDelay)?.retryDelay ??
    /(?:try again|retry) in ((?:[\d.]+(?:ms|[hms]))+)/i.exec(text)?.[1];
  return {
    status: response.status ?? error.http_status ?? (Number(code) || undefined),
    type: metadata?.error_type ?? error.error_type ?? namedCode ?? error.type ?? '',
    text,
    retryable: isCreditInFlight || availability?.retryable,
    retryAfterMs: askedWait(headers, stated),
    resetMs: waitForReset(headers),
    contextSize: error.n_ctx,
  };
}

/** The error may be the body, its `error`, the first of a list, or JSON inside a string. */
function errorFields(body: unknown, depth = 0): ErrorFields {
  if (depth > 4) return {};
  if (typeof body === 'string') {
    const isMarkup = /^\s*[<{[]/.test(body);
    return isMarkup ? errorFields(parseJson(body), depth + 1) : { message: body };
  }
  if (Array.isArray(body)) return errorFields(body[0], depth + 1);
  if (body instanceof Object && 'error' in body && body.error)
    return errorFields(body.error, depth + 1);
  return errorSchema.safeParse(body).data ?? {};
}

/** OpenRouter's message is often just "Provider returned error", with the reason in `raw`. */
function describe(error: ErrorFields, apiKey: string | undefined): string {
  const parts = [error.message ?? error.detail, error.metadata?.raw].map((part) => wordsOf(part));
  const said = parts.filter(Boolean).join(': ');
  const text = error.param && !said.includes(error.param) ? `${said} (${error.param})` : said;
  // A local server's placeholder key, such as "x", would match inside ordinary words.
  const masked = apiKey && apiKey.length >= 8 ? text.replaceAll(apiKey, '[key]') : text;
  const prose = masked.replace(/\bsk-[\w*-]{8,}/g, '[key]').replace(/\{\s*["'].*/s, '');
  return printableLine(headline(prose.replace(/\s+/g, ' '), 400));
}

/** As Mistral and other servers built on Pydantic list the fields that they refuse. */
const violationsSchema = z.array(z.object({ loc: z.array(z.unknown()), msg: z.string() })).min(1);

function wordsOf(part: unknown, depth = 0): string {
  const violations = violationsSchema.safeParse(part).data;
  if (violations) return violations.map(({ loc, msg }) => `${loc.join('.')}: ${msg}`).join('; ');
  const { message, detail } = errorFields(part);
  const inner = message ?? detail;
  if (typeof inner === 'string') return inner;
  return inner && depth < 2 ? wordsOf(inner, depth + 1) : '';
}
