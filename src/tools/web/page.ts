import { convert, type FormatCallback, type SelectorDefinition } from 'html-to-text';
import type { Settings } from '../../config/settings.ts';
import { HamsterError } from '../../platform/errors.ts';
import { download, parseWebAddress } from './download.ts';
import { findElements } from './html.ts';

export interface WebOptions {
  settings: Settings;
  signal: AbortSignal;
}

export interface WebPage {
  /** After redirects. */
  url: string;
  title?: string;
  text: string;
}

const LONGEST_LINK = 300;

function formatAs(format: string, selectors: string[], options = {}): SelectorDefinition[] {
  return selectors.map((selector) => ({ selector, format, options }));
}

/** Nothing is indented or put in capitals, so code and names read exactly as the page has them. */
const SELECTORS = [
  ...formatAs('skip', ['head', 'title', 'script', 'style', 'template', 'nav', 'img', 'svg']),
  ...formatAs('heading', ['h1', 'h2', 'h3', 'h4', 'h5', 'h6'], { uppercase: false }),
  ...formatAs('paragraph', ['blockquote', 'table']),
  ...formatAs('line', ['ul', 'ol', 'tr', 'dt', 'dd']),
  ...formatAs('item', ['li']),
  ...formatAs('cell', ['td', 'th']),
  ...formatAs('link', ['a']),
];

/** One page as text. It is untrusted: the model gets it as data, and it is not safe to print. */
export async function readPage(
  address: string,
  { settings, signal }: WebOptions,
): Promise<WebPage> {
  const { privateHosts, timeout } = settings.web;
  const options = { privateHosts, timeoutSeconds: timeout, signal };
  const { url, status, type, text } = await download(parseWebAddress(address), options);
  if (status >= 300) {
    throw new HamsterError(`${url.host} answered with HTTP ${status}.`, {
      hint: 'Check the address, or try another page.',
    });
  }
  if (!type.includes('html')) return { url: url.href, text };

  const [title] = findElements(
    text,
    ({ name, parent }) => name === 'title' && parent?.name !== 'svg',
  );
  return { url: url.href, title: title?.text || undefined, text: toText(text, url) };
}

function toText(html: string, url: URL): string {
  return convert(html, {
    wordwrap: false,
    baseElements: { selectors: ['main'], returnDomByDefault: true },
    selectors: SELECTORS,
    formatters: { line: lineWith(''), item: lineWith('- '), cell, link: linkFrom(url) },
  }).trim();
}

function lineWith(prefix: string): FormatCallback {
  return (element, walk, builder) => {
    builder.openBlock({ leadingLineBreaks: 1 });
    builder.addInline(prefix);
    walk(element.children, builder);
    builder.closeBlock({ trailingLineBreaks: 1 });
  };
}

const cell: FormatCallback = (element, walk, builder) => {
  walk(element.children, builder);
  builder.addInline(' | ');
};

/** Whole addresses, so that the model can ask for them next. */
function linkFrom(base: URL): FormatCallback {
  return (element, walk, builder) => {
    walk(element.children, builder);
    const href: string = element.attribs?.href ?? '#';
    if (href.startsWith('#') || !URL.canParse(href, base.href)) return;
    const target = new URL(href, base).href;
    if (target.startsWith('http') && target.length <= LONGEST_LINK)
      builder.addInline(` [${target}]`);
  };
}
