import * as z from 'zod';
import { parseJson } from '../../platform/parse-json.ts';
import { type FoundElement, findElements } from './html.ts';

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
export function readSearchAnswer(body: string): SearchAnswer {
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
