/** Renders a reply's Markdown for the terminal, while it streams in. */

import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import stringWidth from 'string-width';
import { safe, wrap, wrapLine } from '../text.ts';
import { hasColour, type Style, theme } from '../theme.ts';
import { highlight } from './highlight.ts';

/** A line of prose, from its first row that is not yet finished. */
interface Prose {
  marker: string;
  /** What goes before its later rows. */
  margin: string;
  style: Style;
  /** Rendered text, whose style no later text can change. */
  styled: string;
  /** The Markdown after `styled`, not yet rendered. */
  source: string;
}

interface Fence {
  mark: string;
  language: string;
  /** The latest lines, which tell whether the next is inside a comment or a string. */
  context: string[];
}

const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})\s*([\w+#-]*)/;
const RULE = /^\s*([-*_])(?: *\1){2,}\s*$/;
const TABLE_ROW = /^\s*\|/;
const BLOCK_START = /^( {0,40})(?:(#{1,6}) +|(>) ?|([-*+]) +|(\d{1,9}[.)]) +)?/;
const CONTEXT_LINES = 20;
const LONGEST_PREVIEW = 2000;

/**
 * Renders Markdown as it arrives. A row is handed over as soon as no later text can change it, so
 * what is left to redraw is about one row, however long the reply grows.
 */
export class MarkdownStream {
  private partial = '';
  /** Set once some rows of the partial line have been handed over. */
  private begun: Omit<Prose, 'source'> | undefined;
  private fence: Fence | undefined;
  private table: string[] = [];
  private gap: 'at-start' | 'none' | 'owed' = 'at-start';

  /** Whether no row has been handed over. */
  get isBlank(): boolean {
    return this.gap === 'at-start';
  }

  /** Returns the rows that `text` finishes. */
  push(text: string, width: number): string[] {
    const lines = text.split('\n');
    const rest = lines.pop() ?? '';
    const rows = lines.flatMap((line) => this.endLine(line, width));
    this.partial += rest;
    return [...rows, ...this.settle(width)];
  }

  end(width: number): string[] {
    const rows = this.partial || this.begun ? this.endLine('', width) : [];
    return [...rows, ...this.endTable(width)];
  }

  /** The rows that are not finished, as they look so far. */
  preview(width: number): string[] {
    const line = safe(this.partial.slice(-LONGEST_PREVIEW));
    let rows: string[] = [];
    if (this.fence) rows = [line];
    else if (this.table.length > 0) rows = [theme.muted(this.table.at(-1))];
    else if (line.trim() !== '' || this.begun) rows = renderProse(this.proseOf(line), width);
    return this.gap === 'owed' && rows.length > 0 ? ['', ...rows] : rows;
  }

  private endLine(ending: string, width: number): string[] {
    const line = safe((this.partial + ending).replace(/\r$/, ''));
    const rows = this.renderLine(line, width);
    this.partial = '';
    this.begun = undefined;
    return rows;
  }

  private renderLine(line: string, width: number): string[] {
    if (this.begun) return renderProse(this.proseOf(line), width);
    if (this.fence) return [this.renderCode(line, this.fence)];
    if (TABLE_ROW.test(line)) {
      this.table.push(line.trim());
      return [];
    }
    const table = this.endTable(width);
    if (line.trim() !== '') return [...table, ...this.afterGap(this.renderBlock(line, width))];
    if (this.gap === 'none') this.gap = 'owed';
    return table;
  }

  private renderBlock(line: string, width: number): string[] {
    const [, mark, language = ''] = FENCE.exec(line) ?? [];
    if (mark) {
      this.fence = { mark, language: language.toLowerCase(), context: [] };
      return [theme.muted(line)];
    }
    if (RULE.test(line)) return [theme.muted('─'.repeat(Math.min(width, 40)))];
    return renderProse(this.proseOf(line), width);
  }

  /** Code is left for the terminal to wrap, so that it can be copied as it was written. */
  private renderCode(line: string, fence: Fence): string {
    const bare = line.trim();
    if (bare.startsWith(fence.mark) && /^[`~]+$/.test(bare)) {
      this.fence = undefined;
      return theme.muted(line);
    }
    fence.context = [...(fence.context.length < CONTEXT_LINES ? fence.context : []), line];
    return highlight(fence.context.join('\n'), fence.language).split('\n').at(-1) ?? line;
  }

  private endTable(width: number): string[] {
    return this.table.length > 0 ? this.afterGap(renderTable(this.table.splice(0), width)) : [];
  }

  /** Hands over the full rows of a long line of prose, up to its last whole word. */
  private settle(width: number): string[] {
    const { partial, begun } = this;
    const end = partial.lastIndexOf(' ');
    const isProse = begun || !(this.fence || TABLE_ROW.test(partial) || FENCE.test(partial));
    if (!isProse || end < (begun ? 1 : width) || this.table.length > 0) return [];

    const { source, ...prose } = this.proseOf(safe(partial.slice(0, end)));
    if (!isSettled(source)) return [];
    const rows = wrapProse({ ...prose, source }, width);
    const styled = rows.pop() ?? '';
    this.begun = { ...prose, styled, marker: rows.length > 0 ? prose.margin : prose.marker };
    this.partial = partial.slice(end);
    return this.afterGap(withMargins(rows, prose));
  }

  private proseOf(line: string): Prose {
    return this.begun ? { ...this.begun, source: line } : parseProse(line);
  }

  /** Blank lines count only between rows, and several count as one. */
  private afterGap(rows: string[]): string[] {
    const isOwed = this.gap === 'owed';
    this.gap = 'none';
    return isOwed ? ['', ...rows] : rows;
  }
}

function parseProse(line: string): Prose {
  const [start = '', indent = '', heading, quote, bullet, number] = BLOCK_START.exec(line) ?? [];
  const mark = (quote && theme.muted('│')) ?? (bullet && '-') ?? number;
  const marker = mark ? `${indent}${mark} ` : indent;
  return {
    marker,
    margin: quote ? marker : ' '.repeat(stringWidth(marker)),
    style: heading ? theme.heading : String,
    styled: '',
    source: line.slice(start.length),
  };
}

function wrapProse({ margin, style, styled, source }: Prose, width: number): string[] {
  return wrapLine(styled + style(renderInline(source)), width - stringWidth(margin));
}

function withMargins(rows: string[], { marker, margin }: Omit<Prose, 'source'>): string[] {
  return rows.map((row, index) => (index === 0 ? marker : margin) + row);
}

function renderProse(prose: Prose, width: number): string[] {
  return withMargins(wrapProse(prose, width), prose);
}

/** Past this length, marked's search for closing marks takes long enough to feel. */
const LONGEST_STYLED = 5000;

/** A mark that later text may yet close. */
const OPENING_MARK = /[`[]|(?:\*|~~)\S|(?<!\w)_\S/;

/** One line of Markdown as styled text. */
export function renderInline(source: string): string {
  return source.length > LONGEST_STYLED ? source : renderTokens(Lexer.lexInline(source));
}

/** Whether nothing that follows could change how `source` looks. */
function isSettled(source: string): boolean {
  if (source.length > LONGEST_STYLED) return true;
  return !Lexer.lexInline(source).some(
    ({ type, raw }) => type === 'text' && OPENING_MARK.test(raw),
  );
}

function renderTokens(tokens: Token[]): string {
  return (tokens as MarkedToken[]).map(renderToken).join('');
}

function renderToken(token: MarkedToken): string {
  switch (token.type) {
    case 'strong':
      return theme.strong(renderTokens(token.tokens));
    case 'em':
      return theme.emphasis(renderTokens(token.tokens));
    case 'del':
      return hasColour() && token.raw.startsWith('~~')
        ? theme.struck(renderTokens(token.tokens))
        : token.raw;
    case 'codespan':
      return hasColour() ? theme.code(token.text) : token.raw;
    case 'escape':
      return token.text;
    // The address is always shown, so that a link cannot pass for another.
    case 'link':
      if (token.raw === token.text || token.text === token.href) return theme.link(token.text);
      return `${renderTokens(token.tokens)} (${theme.link(token.href)})`;
    default:
      return token.raw;
  }
}

const GAP = '  ';

/**
 * Renders lines that begin with `|`: in columns if they are a table that fits, and else row by row.
 */
function renderTable(lines: string[], width: number): string[] {
  const [token, ...rest] = Lexer.lex(lines.join('\n')) as MarkedToken[];
  if (token?.type !== 'table' || rest.length > 0) return wrap(lines.join('\n'), width);

  const render = (cells: Tokens.TableCell[]): string[] =>
    cells.map(({ text }) => renderInline(text));
  const header = render(token.header).map((cell) => theme.strong(cell));
  const rows = token.rows.map(render);
  const widths = header.map((_, column) =>
    Math.max(...[header, ...rows].map((row) => stringWidth(row[column] ?? ''))),
  );
  const rule = widths.map((size) => '─'.repeat(size)).join(GAP);
  if (rule.length > width) return asRecords(header, rows, width);

  const align = (cell: string, column: number): string => {
    const padding = ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
    return token.align[column] === 'right' ? padding + cell : cell + padding;
  };
  const line = (row: string[]): string => row.map(align).join(GAP).trimEnd();
  return [line(header), theme.muted(rule), ...rows.map(line)];
}

function asRecords(header: string[], rows: string[][], width: number): string[] {
  return rows.flatMap((row) => {
    const fields = row.map((cell, column) => `${header[column]}: ${cell}`);
    return wrap(fields.join('\n'), width, '• ');
  });
}
