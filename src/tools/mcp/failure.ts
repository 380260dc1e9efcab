/** Turns what the SDK throws into one error that names the server, the cause and the next step. */

import {
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type SdkLogger,
  SseError,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { HamsterError } from '../../platform/errors.ts';
import { count, headline } from '../../platform/wording.ts';
import { causesOf, gistOf } from './causes.ts';
import type { Link } from './link.ts';
import { LoginNeededError } from './login-needed.ts';
import { maskFor, type ServerEntry } from './server-entry.ts';
import { hasOwnAuthorization, NO_ANSWER } from './web-link.ts';

/** By default the SDK logs to the console, which belongs to the screen or to a protocol. */
export const SILENT: SdkLogger = { debug() {}, warn() {} };

const MOST_CLUE_LENGTH = 1200;

export interface Circumstances {
  entry: ServerEntry;
  link: Link;
  /** The time limit, in seconds. */
  timeout: number;
}

export function explainFailure(error: unknown, circumstances: Circumstances): HamsterError {
  const { entry, link } = circumstances;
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
  const [what, advice] = link.ending ? [link.ending] : diagnose(error, circumstances);
  const clues = link.clues().map((clue) => shorten(mask.apply(clue)));
  const message = mask.apply(`The MCP server ${entry.name} ${what}`).replace(/\.?$/, '.');
  return new HamsterError(message, {
    hint: [...clues, advice].filter(Boolean).join('\n') || undefined,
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

function diagnose(error: unknown, { entry, link, timeout }: Circumstances): [string, string?] {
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
    return [isRefusal(error) ? `answered with an error: ${gistOf(error)}` : NO_ANSWER];
  }
  const isJunk =
    hasSdkCode(SdkErrorCode.InvalidResult, SdkErrorCode.ClientHttpUnexpectedContent) ||
    chain.some(({ name }) => name === 'SyntaxError' || name.endsWith('ZodError'));
  if (isJunk) return ['sent an answer that is not valid MCP'];
  if (chain.some(({ message }) => message.includes('fetch failed'))) {
    if (link.blocked) return [`could not be reached. ${link.blocked.message}`, link.blocked.hint];
    return [`could not be reached: ${gistOf(error)}`, 'Check its address, and that it runs.'];
  }
  return [`failed: ${gistOf(error)}`];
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
  const half = MOST_CLUE_LENGTH / 2;
  return text.length > MOST_CLUE_LENGTH ? `${text.slice(0, half)}\n…\n${text.slice(-half)}` : text;
}
