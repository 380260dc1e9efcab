/** A Markdown checklist: each box is a task, and the boxes indented under it are its subtasks. */

import { HamsterError } from '../../platform/errors.ts';
import { parseMarkdownFile } from '../../platform/front-matter.ts';
import { count } from '../../platform/wording.ts';
import type { TaskStatus } from '../brief.ts';
import type { ImportedBrief, TaskOutline } from '../write/outline.ts';

const MOST_LINES = 200_000;
const DEEPEST_NESTING = 32;
const BOX = /^(?:[-*+•–]|\d+[.)])\s*\[\s*(\S?)\s*\](?![(:])\s*(.*)$/u;
const HEADING = /^(#{1,6})\s+(\S.*)/;
const FENCE = /^(?:```|~~~)/;
const STATUSES: Record<string, TaskStatus> = {
  '': 'todo',
  x: 'done',
  '✓': 'done',
  '/': 'in_progress',
  '~': 'in_progress',
};

interface ChecklistLine {
  indent: number;
  text: string;
  /** Whether it is inside a code block or a comment, where a box is not a task. */
  isLiteral: boolean;
}

export function readChecklist(content: Buffer, fallbackTitle: string): ImportedBrief {
  const { fields, body } = parseMarkdownFile(content);
  const lines = linesOf(body);
  const heading = HEADING.exec(lines[0]?.text ?? '');
  const named = typeof fields.title === 'string' ? fields.title : undefined;
  const { items, rest } = splitItems(heading && !named ? lines.slice(1) : lines);
  if (items.length === 0) throw new HamsterError('it has no line such as `- [ ] A task`');

  const tasks = items.map((item, index) => {
    const own = splitItems(item.lines);
    const subtasks = own.items
      .flatMap((sub) => flatten(sub, 2))
      .map((sub, at) => taskOf(sub, `${index + 1}.${at + 1}`));
    const task = taskOf({ ...item, lines: own.rest }, `${index + 1}`);
    const section = item.section ? `Listed under "${item.section}".` : '';
    return { ...task, body: `${task.body}\n\n${section}`.trim(), subtasks };
  });
  return {
    outline: { title: named ?? heading?.[2] ?? fallbackTitle, body: proseOf(rest), tasks },
    notes: ['A checklist has no dependencies. Add depends_on to the tasks that need an order.'],
  };
}

interface ChecklistItem {
  mark: string;
  title: string;
  indent: number;
  section: string | undefined;
  /** The lines that are indented under it. */
  lines: ChecklistLine[];
}

function linesOf(body: string): ChecklistLine[] {
  let [isCode, isComment] = [false, false];
  const rows = body.split('\n', MOST_LINES + 1);
  if (rows.length > MOST_LINES) throw new HamsterError(`it has over ${count(MOST_LINES, 'line')}`);
  return rows.map((line) => {
    const text = line.trim();
    const indent = line.slice(0, line.search(/\S|$/)).replaceAll('\t', '    ').length;
    isComment ||= !isCode && text.startsWith('<!--');
    const isLiteral = isCode || isComment;
    if (FENCE.test(text) && !isComment) isCode = !isCode;
    if (text.includes('-->')) isComment = false;
    return { indent, text, isLiteral };
  });
}

function splitItems(lines: readonly ChecklistLine[]): {
  items: ChecklistItem[];
  rest: ChecklistLine[];
} {
  const items: ChecklistItem[] = [];
  const rest: ChecklistLine[] = [];
  let open: ChecklistItem | undefined;
  let section: string | undefined;
  for (const line of lines) {
    // An indent of one space is taken for a typo, not for nesting.
    if (open && (line.text === '' || line.indent > open.indent + 1)) {
      open.lines.push(line);
      continue;
    }
    const gap = open ? [{ ...line, text: '' }] : [];
    open = itemAt(line, section);
    if (open) items.push(open);
    else rest.push(...gap, line);
    if (!line.isLiteral) section = HEADING.exec(line.text)?.[2] ?? section;
  }
  return { items: items.filter(({ title, lines }) => title !== '' || textOf(lines) !== ''), rest };
}

function itemAt(
  { indent, text, isLiteral }: ChecklistLine,
  section: string | undefined,
): ChecklistItem | undefined {
  const [, mark, title = ''] = (!isLiteral && BOX.exec(text)) || [];
  return mark === undefined ? undefined : { mark, title, indent, section, lines: [] };
}

function flatten(item: ChecklistItem, depth: number): ChecklistItem[] {
  if (depth > DEEPEST_NESTING) {
    throw new HamsterError(`its boxes are nested over ${DEEPEST_NESTING} deep`);
  }
  const { items, rest } = splitItems(item.lines);
  return [{ ...item, lines: rest }, ...items.flatMap((sub) => flatten(sub, depth + 1))];
}

function taskOf({ mark, title, lines }: ChecklistItem, id: string): TaskOutline {
  const status = STATUSES[mark.toLowerCase()];
  if (status) return { id, title, body: textOf(lines), status };
  throw new HamsterError(`the box of "${title}" holds "${mark}", where a space or an x belongs`);
}

/** The text outside the tasks, without the headings that had only tasks under them. */
function proseOf(lines: ChecklistLine[]): string {
  return textOf(lines).replace(/^#{1,6} .*(?:\n+(?=#{1,6} )|\n*$(?!\n))/gm, '');
}

function textOf(lines: readonly ChecklistLine[]): string {
  const margin = lines.reduce(
    (least, { text, indent }) => (text ? Math.min(least, indent) : least),
    Infinity,
  );
  const rows = lines.map(({ text, indent }) => text && ' '.repeat(indent - margin) + text);
  return rows
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}
