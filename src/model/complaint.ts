import * as z from 'zod';
import { parseJson } from '../platform/parse-json.ts';
import { printableLine } from '../platform/printable.ts';
import { headline } from '../platform/wording.ts';

/** What a server said went wrong, whichever of the many shapes it said it in. */
export interface Complaint {
  /** The HTTP status, or the code of an error inside a stream. */
  status: number | undefined;
  /** Such as `rate_limit_exceeded`; empty if there is none. */
  type: string;
  /** One printable line with no key and no JSON in it; it may be empty. */
  text: string;
  retryable?: boolean;
  retryAfterMs?: number;
  contextSize?: number;
}

const word = z.string().optional().catch(undefined);
const amount = z.number().optional().catch(undefined);

const errorSchema = z.object({
  message: word,
  detail: word,
  code: z.union([z.number(), z.string()]).optional().catch(undefined),
  type: word,
  error_type: word,
  http_status: amount,
  n_ctx: amount,
  metadata: z.object({ error_type: word, limit_source: word, raw: word }).optional().catch({}),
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
  retryAfter?: string | null;
}

export function readComplaint(response: FailedResponse, apiKey: string | undefined): Complaint {
  const error = errorFields(response.body);
  const { metadata, availability, code } = error;
  const isCreditInFlight = metadata?.limit_source === 'openrouter_in_flight_budget';
  const namedCode = typeof code === 'string' ? code : undefined;
  return {
    status: response.status ?? error.http_status ?? (Number(code) || undefined),
    type: metadata?.error_type ?? error.error_type ?? namedCode ?? error.type ?? '',
    text: describe(error, apiKey),
    retryable: isCreditInFlight || availability?.retryable,
    retryAfterMs: readWait(response.retryAfter ?? availability?.retry_after),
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
  if (body instanceof Object && 'error' in body) return errorFields(body.error, depth + 1);
  return errorSchema.safeParse(body).data ?? {};
}

/** OpenRouter's message is often just "Provider returned error", with the reason in `raw`. */
function describe(error: ErrorFields, apiKey: string | undefined): string {
  const parts = [error.message ?? error.detail, error.metadata?.raw];
  const text = parts
    .map((part) => errorFields(part).message)
    .filter(Boolean)
    .join(': ');
  // A local server's placeholder key, such as "x", would match inside ordinary words.
  const masked = apiKey && apiKey.length >= 8 ? text.replaceAll(apiKey, '[key]') : text;
  const prose = masked.replace(/\bsk-[\w*-]{8,}/g, '[key]').replace(/\{\s*["'].*/s, '');
  return printableLine(headline(prose.replace(/\s+/g, ' '), 400));
}

/** `Retry-After` is a number of seconds or a date. */
function readWait(value: string | number | undefined): number | undefined {
  if (value === undefined) return undefined;
  const seconds = Number(value);
  const wait = Number.isNaN(seconds) ? Date.parse(String(value)) - Date.now() : seconds * 1000;
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}
