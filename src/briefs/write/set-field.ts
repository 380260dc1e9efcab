/** Edits one part of a document, and leaves every other byte as it was. */

import { isDeepStrictEqual } from 'node:util';
import { HamsterError } from '../../platform/errors.ts';
import { parseMarkdownFile } from '../../platform/front-matter.ts';
import { normalizeName } from '../parse-document.ts';

export type FieldValue = string | readonly string[];

// These patterns match text that was decoded as Latin-1, so that bytes that are not UTF-8 pass
// through unchanged.
const BOM = '(?:\xef\xbb\xbf)?';
const SPACE = '(?:[ \\t]|\xc2\xa0)';
const NEWLINE = String.raw`(?:\r\n?|\n)`;
const MATTER = new RegExp(
  String.raw`^(${BOM}\s*---[ \t]*(${NEWLINE}))([^]*?)(?<=[\r\n])((?:---|\.\.\.)[ \t]*(?:${NEWLINE}|$))`,
);
const valuePattern = (comment: string): string =>
  [
    String.raw`"(?:[^"\\\r\n]|\\.)*"`,
    String.raw`'(?:[^'\r\n]|'')*'`,
    String.raw`(?:${NEWLINE}[ \t]*- .*)+`,
    String.raw`(?!#).*?(?<![ \t])(?=[ \t]+${comment}|[ \t]*$)`,
    '',
  ].join('|');

/** Always in double quotes, because other tools search for that form. */
export function formatValue(value: FieldValue): string {
  if (typeof value === 'string') return JSON.stringify(value);
  return `[${value.map(formatValue).join(', ')}]`;
}

/** `content` with one front matter value replaced, or added. */
export function withField(content: Buffer, name: string, value: FieldValue): Buffer {
  const before = parseMarkdownFile(content);
  const spelling =
    Object.keys(before.fields).find((key) => normalizeName(key) === normalizeName(name)) ?? name;
  const text = rewrite(content.toString('latin1'), spelling, asBytes(formatValue(value)));
  const changed = Buffer.from(text, 'latin1');
  const expected = { ...before, fields: { ...before.fields, [spelling]: value } };
  if (isDeepStrictEqual(parseMarkdownFile(changed), expected)) return changed;
  throw new HamsterError(`its ${name} is not written as one line, \`${name}: "value"\``);
}

/** Replaces the body of `content`, which must have front matter. */
export function withBody(content: Buffer, body: string): Buffer {
  const [whole = '', , newline = '\n'] = MATTER.exec(content.toString('latin1')) ?? [];
  const rest = `\n\n${body.trim()}\n`.replace(/\r?\n/g, newline);
  return Buffer.from(whole.trimEnd() + asBytes(rest), 'latin1');
}

function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function rewrite(text: string, name: string, value: string): string {
  const [whole, opening, newline, matter = '', closing] = MATTER.exec(text) ?? [];
  if (!whole) {
    const added = ['---', `${name}: ${value}`, '---', ''].join(/\r\n?|\n/.exec(text)?.[0] ?? '\n');
    return text.replace(new RegExp(`^${BOM}`), (bom) => bom + added);
  }

  const indent = /^[ \t]*(?=[^\s#])/m.exec(matter)?.[0] ?? '';
  // In a title, `#12` is text.
  const old = valuePattern(name === 'title' ? '#\\s' : '#');
  const field = new RegExp(`^(${indent}["']?${name}["']?${SPACE}*:)(${SPACE}*)(?:${old})`, 'im');
  const changed = field.test(matter)
    ? matter.replace(field, (_, key, space, at) => {
        const touchesComment = matter[at + key.length + space.length] === '#';
        return `${key}${space || ' '}${value}${touchesComment ? ' ' : ''}`;
      })
    : `${matter}${indent}${name}: ${value}${newline}`;
  return `${opening}${changed}${closing}${text.slice(whole.length)}`;
}
