/** Web search, through DuckDuckGo or the user's SearXNG server. */

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { HamsterError } from '../../platform/errors.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { headline } from '../../platform/wording.ts';
import { type Download, download } from './download.ts';
import { type FoundElement, findElements } from './html.ts';
import type { WebOptions } from './page.ts';

const DUCKDUCKGO_URL = 'https://html.duckduckgo.com/html/';
const LONGEST_QUERY = 499;
const MOST_RESULTS = 10;
const RETRY_DELAY_MS = 500;
const BLOCKS_BEFORE_PAUSE = 3;
const PAUSE_MS = 10 * 60 * 1000;
const OTHER_SERVER_HINT = 'HAMSTER_SEARCH_URL can name a SearXNG server to search with.';

/** Blocks in a row, by host. A block is per IP address, and asking on makes it last longer. */
const blocks = new Map<string, { inARow: number; lastAt: number }>();

interface SearchRequest {
  url: URL;
  form?: Record<string, string>;
}

/** The first page of results, without ads. An empty list means that nothing was found. */
export async function searchWeb(query: string, options: WebOptions): Promise<SearchResult[]> {
  const { searchUrl } = options.settings.web;
  const request = buildSearchRequest(query, searchUrl);
  const { host } = request.url;
  const { inARow = 0, lastAt = 0 } = blocks.get(host) ?? {};
  if (inARow >= BLOCKS_BEFORE_PAUSE && Date.now() - lastAt < PAUSE_MS) throw rateLimited(host);

  const { status, text } = await askTwice(request, options);
  const answer = readSearchAnswer(text);
  if (answer.kind === 'results' && status === 200) {
    blocks.delete(host);
    return answer.results.slice(0, MOST_RESULTS).map(shorten);
  }

  const blockStatuses = searchUrl ? [202, 429] : [202, 403, 429];
  if (answer.kind !== 'blocked' && !blockStatuses.includes(status)) throw unreadable(host, status);
  blocks.set(host, { inARow: inARow + 1, lastAt: Date.now() });
  throw rateLimited(host);
}

export function buildSearchRequest(query: string, searchUrl: string | undefined): SearchRequest {
  // To both services, a word that starts with "!" is an order to search somewhere else.
  const q = query.trim().replace(/(?<=^|\s)![^\s"]+/g, '"$&"');
  if (q === '' || q.length > LONGEST_QUERY) {
    throw new HamsterError(`A search query must have 1 to ${LONGEST_QUERY} characters.`, {
      hint: 'Search for a few key words.',
    });
  }
  if (searchUrl === undefined) {
    return { url: new URL(DUCKDUCKGO_URL), form: { q, b: '', kl: 'wt-wt' } };
  }

  const url = new URL(searchUrl);
  url.pathname = url.pathname.replace(/(\/search)?\/*$/, '/search');
  url.searchParams.set('q', q);
  url.searchParams.set('format', 'json');
  return { url };
}

/** A server fault gets one more try. A block gets none. */
async function askTwice(request: SearchRequest, options: WebOptions): Promise<Download> {
  const { signal, settings } = options;
  // The user chose a search server by name, and it is often on their own machine.
  const privateHosts = settings.web.searchUrl ? [request.url.hostname] : [];
  const downloadOptions = {
    form: request.form,
    privateHosts,
    timeoutSeconds: settings.web.timeout,
    signal,
  };

  const first = await download(request.url, downloadOptions);
  if (first.status < 500) return first;
  await sleep(RETRY_DELAY_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
  return download(request.url, downloadOptions);
}

function shorten({ title, url, snippet }: SearchResult): SearchResult {
  const oneLine = (text: string): string => text.replace(/\s+/g, ' ');
  return { title: headline(oneLine(title), 200), url, snippet: headline(oneLine(snippet), 500) };
}

function rateLimited(host: string): HamsterError {
  return new HamsterError(`The search was rate-limited by ${host}.`, {
    hint: `Do not search again now: a block can last an hour. Pages can still be read by address. ${OTHER_SERVER_HINT}`,
  });
}

function unreadable(host: string, status: number): HamsterError {
  return new HamsterError(`${host} did not answer with search results (HTTP ${status}).`, {
    hint:
      status === 403
        ? "Add `json` to `search.formats` in the SearXNG server's settings.yml."
        : `Try again later. ${OTHER_SERVER_HINT}`,
  });
}

export interface SearchResult {
  title: string;
  url: string;
  snippet: string;
}

export type SearchAnswer =
  { kind: 'results'; results: SearchResult[] } | { kind: 'blocked' } | { kind: 'unknown' };

const LINK = ['result__a', 'result-link'];
const SNIPPET = ['result__snippet', 'result-snippet'];
const AD = ['result--ad', 'result-sponsored'];
const NOTHING_FOUND = ['no-results', 'no-results__message'];

const searxngSchema = z.object({
  results: z.array(
    z.object({
      url: z.string().nullish(),
      title: z.string().nullish(),
      content: z.string().nullish(),
    }),
  ),
  unresponsive_engines: z.array(z.unknown()).default([]),
});

/** Reads SearXNG's JSON or DuckDuckGo's HTML. Only an answer that says so counts as no results. */
function readSearchAnswer(body: string): SearchAnswer {
  const searxng = searxngSchema.safeParse(parseJson(body)).data;
  return searxng ? fromSearxng(searxng) : fromDuckDuckGo(body);
}

function fromSearxng(answer: z.output<typeof searxngSchema>): SearchAnswer {
  const results = answer.results.flatMap(({ url, title, content }) =>
    url && /^https?:/i.test(url) ? [{ title: title || url, url, snippet: content ?? '' }] : [],
  );
  const enginesFailed = results.length === 0 && answer.unresponsive_engines.length > 0;
  return enginesFailed ? { kind: 'blocked' } : { kind: 'results', results };
}

function fromDuckDuckGo(html: string): SearchAnswer {
  const telling = [...LINK, ...SNIPPET, ...NOTHING_FOUND];
  const elements = findElements(html, (element) => isChallenge(element) || is(element, telling));
  if (elements.some(isChallenge)) return { kind: 'blocked' };
  if (elements.length === 0) return { kind: 'unknown' };

  const results = elements.flatMap((element, position) => {
    const url = is(element, LINK) && !isAd(element) && targetOf(element.attributes.href ?? '');
    const next = elements[position + 1];
    const snippet = next && is(next, SNIPPET) ? next.text : '';
    return url ? [{ title: element.text, url, snippet }] : [];
  });
  return { kind: 'results', results };
}

function is(element: FoundElement, classes: string[]): boolean {
  return element.classes.some((name) => classes.includes(name));
}

function isChallenge({ attributes, classes }: FoundElement): boolean {
  return (
    attributes.id === 'challenge-form' || classes.some((name) => name.startsWith('anomaly-modal'))
  );
}

function isAd(element: FoundElement | undefined): boolean {
  return element !== undefined && (is(element, AD) || isAd(element.parent));
}

/** Where a link leads once DuckDuckGo's redirect is taken off, unless that is an ad. */
function targetOf(href: string): string | undefined {
  const home = 'https://duckduckgo.com';
  if (!href || !URL.canParse(href, home)) return undefined;
  const { hostname, pathname, protocol, searchParams, href: target } = new URL(href, home);
  const isOwn = /(^|\.)duckduckgo\.com$/.test(hostname);
  if (isOwn && pathname === '/l/') return targetOf(searchParams.get('uddg') ?? '');
  if (isOwn && pathname === '/y.js') return undefined;
  return /^https?:$/.test(protocol) ? target : undefined;
}
