/** Turns what the SDK throws into one error that names the server, the cause and the next step. */

import type { SdkLogger } from '@modelcontextprotocol/client';
import {
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { HamsterError } from '../../platform/errors.ts';
import type { NetworkFailure } from '../../platform/network.ts';
import { count, headline } from '../../platform/wording.ts';
import {
  hasOwnAuthorization,
  LoginNeededError,
  maskFor,
  type ServerEntry,
} from './server-entry.ts';

/** By default the SDK logs to the console, which belongs to the screen or to a protocol. */
export const SILENT: SdkLogger = { debug() {}, warn() {} };

const MOST_DETAIL_LENGTH = 1200;

export const NO_ANSWER = 'ended the connection without an answer';

/** What a transport knows of a failure that the SDK reports only as "closed". */
export interface LinkState {
  /** Why it ended, to follow the server's name: `exited with code 1`. */
  ending?: string | undefined;
  /** The proxy or certificate that stopped a request. The SDK does not always keep the cause. */
  blocked?: NetworkFailure | undefined;
  /** What the server said besides the protocol, which often names the cause. */
  details(): string[];
}

export interface FailureContext {
  entry: ServerEntry;
  link: LinkState;
  /** The time limit, in seconds. */
  timeout: number;
}

export function explainFailure(error: unknown, context: FailureContext): HamsterError {
  const { entry, link } = context;
  const chain = causesOf(error);
  const own = chain.find((each) => each instanceof HamsterError);
  if (own) return own;
  const wantsLogin = chain.some(
    (each) => each instanceof UnauthorizedError || statusOf(each) === 401,
  );
  if (wantsLogin && entry.type !== 'stdio' && !hasOwnAuthorization(entry)) {
    return new LoginNeededError(entry.name);
  }

  const mask = maskFor(entry);
  const [what, advice] = link.ending ? [link.ending] : diagnose(error, context);
  const details = link.details().map((detail) => shorten(mask.apply(detail)));
  const message = mask.apply(`The MCP server ${entry.name} ${what}`).replace(/\.?$/, '.');
  return new HamsterError(message, {
    hint: [...details, advice].filter(Boolean).join('\n') || undefined,
    cause: error,
  });
}

/** Whether the server answered in good order, though with an error, so that it is still of use. */
export function isRefusal(error: unknown): error is ProtocolError {
  return error instanceof ProtocolError && !error.message.endsWith(NO_ANSWER);
}

export function statusOf(error: unknown): number | undefined {
  if (error instanceof SseError) return error.code;
  return error instanceof SdkHttpError ? error.status : undefined;
}

function diagnose(error: unknown, { entry, link, timeout }: FailureContext): [string, string?] {
  const chain = causesOf(error);
  const hasSdkCode = (...codes: SdkErrorCode[]): boolean =>
    chain.some((each) => each instanceof SdkError && codes.includes(each.code));
  const status = chain.map(statusOf).find(Boolean);

  if (hasSdkCode(SdkErrorCode.RequestTimeout)) {
    const advice = 'If it is only slow, raise the setting mcp.timeout.';
    return [`did not answer within ${count(timeout, 'second')}`, advice];
  }
  if (error instanceof InsufficientScopeError) {
    const scope = JSON.stringify(headline(error.requiredScope ?? '', 200));
    const advice = `Add it to the server's "oauth": { "scope" }, then run \`hamster mcp login ${entry.name}\`.`;
    return [`needs the scope ${scope}`, advice];
  }
  if (status && status >= 300) return diagnoseStatus(status, entry);
  if (error instanceof ProtocolError) {
    return [isRefusal(error) ? `answered with an error: ${describeCause(error)}` : NO_ANSWER];
  }
  const isJunk =
    hasSdkCode(SdkErrorCode.InvalidResult, SdkErrorCode.ClientHttpUnexpectedContent) ||
    chain.some(({ name }) => name === 'SyntaxError' || name.endsWith('ZodError'));
  if (isJunk) return ['sent an answer that is not valid MCP'];
  if (chain.some(({ message }) => message.includes('fetch failed'))) {
    if (link.blocked) return [`could not be reached. ${link.blocked.message}`, link.blocked.hint];
    return [
      `could not be reached: ${describeCause(error)}`,
      'Check its address, and that it runs.',
    ];
  }
  return [`failed: ${describeCause(error)}`];
}

function diagnoseStatus(status: number, { type }: ServerEntry): [string, string?] {
  if (status === 401 || status === 403) {
    return [`refused access (HTTP ${status})`, 'Check the key or login that it is given.'];
  }
  if (status >= 500 || status === 429) return [`failed (HTTP ${status})`, 'Try again later.'];
  const other = type === 'http' ? 'sse' : 'http';
  const advice = `Check its address, and whether its type should be "${other}".`;
  return [`answered with HTTP ${status}`, advice];
}

/** Node says what went wrong before its stack, and Python after. */
function shorten(text: string): string {
  const half = MOST_DETAIL_LENGTH / 2;
  return text.length > MOST_DETAIL_LENGTH
    ? `${text.slice(0, half)}\n…\n${text.slice(-half)}`
    : text;
}

/** An error, then what it wraps. */
function causesOf(error: unknown): Error[] {
  if (!(error instanceof Error)) return [];
  const wrapped =
    error instanceof SdkError ? (error.data as { cause?: unknown })?.cause : undefined;
  return [error, ...causesOf(error.cause ?? wrapped)];
}

/** The innermost cause, on one line: `fetch failed` says nothing, and `ECONNREFUSED` does. */
export function describeCause(error: unknown): string {
  const messages = causesOf(error).map((each) => each.message || ('code' in each && each.code));
  return headline(String(messages.findLast(Boolean) ?? error).replace(/\s+/g, ' '), 300);
}
