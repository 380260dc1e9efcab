/** A ship under way: the board for a screen, and a line for each event that is worth keeping. */

import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { formatCost } from '../../agent/usage.ts';
import type { Usage } from '../../model/model.ts';
import { printableLine } from '../../platform/printable.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import type { Ask } from '../../tools/permission/question.ts';
import {
  type BoardRow,
  EMPTY_BOARD,
  nextBoard,
  type ShipBoard,
} from '../../workflows/ship/board.ts';
import type { ShipEvent, ShipStep, TaskState } from '../../workflows/ship/events.ts';
import type { ShipListener } from '../../workflows/ship/reporter.ts';
import type { Dialogue, Draw } from '../dialogue.ts';
import { describeToolCall } from './agent.ts';
import { describeReview } from './ship.ts';

/** Shows a ship: a live board where the dialogue has a screen, and else a line for each step. */
export function watchShip(dialogue: Dialogue, ask: Ask): ShipListener & { close(): void } {
  let board = EMPTY_BOARD;
  /** What other tasks do while a question is open must not scroll it away. */
  let heldBack: string[] | undefined;
  const draw: Draw = (size) => drawBoard(board, Date.now(), size);
  return {
    emit(event) {
      board = nextBoard(board, event);
      if (event.type === 'start') dialogue.showLive?.(draw);
      const line = describeShipEvent(event, board, dialogue.showLive !== undefined);
      if (line && heldBack) heldBack.push(line);
      else if (line) dialogue.say(line);
    },
    async ask(question, signal) {
      dialogue.showLive?.(undefined);
      heldBack = [];
      try {
        return await ask(question, signal);
      } finally {
        for (const line of heldBack) dialogue.say(line);
        heldBack = undefined;
        dialogue.showLive?.(draw);
      }
    },
    close: () => dialogue.showLive?.(undefined),
  };
}

const MARKS: Record<TaskState, string> = {
  waiting: '·',
  working: '▸',
  queued: '▹',
  landing: '↓',
  done: '✓',
  blocked: '✗',
};
/** Which rows stay when the screen cannot hold them all. */
const BY_INTEREST: TaskState[] = ['landing', 'working', 'queued', 'blocked', 'waiting', 'done'];
const WIDEST_TITLE = 32;
/** All of a row but its id, title and step. */
const FIXED_COLUMNS = 32;

export function drawBoard(
  board: ShipBoard,
  now: number,
  { columns, rows }: Parameters<Draw>[0],
): string[] {
  const footer = board.step ? [`  ${describeStep(board.step)}`] : [];
  const room = Math.max(rows - footer.length - 1, 0);
  const shown = board.rows.length <= room ? board.rows : mostInteresting(board.rows, room - 1);
  const hidden = board.rows.length - shown.length;

  const idWidth = Math.max(...shown.map(({ id }) => id.length), 0);
  const titleWidth = Math.min(
    Math.max(...shown.map(({ title }) => stringWidth(printableLine(title))), 0),
    Math.floor((columns - idWidth - FIXED_COLUMNS) / 2),
    WIDEST_TITLE,
  );
  const lines = shown.map((row) =>
    [
      `${MARKS[row.state]} ${row.id.padEnd(idWidth)}`,
      ...(titleWidth > 4 ? [padded(row.title, titleWidth)] : []),
      row.state.padEnd(7),
      timeOf(row, now).padStart(5),
      costOf(row.usage).padStart(7),
      row.step ? describeStep(row.step) : '',
    ].join('  '),
  );
  const more = hidden > 0 ? [`  and ${hidden} more`] : [];
  const all = [headingOf(board), ...lines, ...more, ...footer];
  return all.slice(0, Math.max(rows, 0)).map((line) => cut(line.trimEnd(), columns));
}

/** `board` is as the event left it. With `isLive`, what a board on screen shows is left out. */
function describeShipEvent(
  event: ShipEvent,
  board: ShipBoard,
  isLive: boolean,
): string | undefined {
  switch (event.type) {
    case 'wave': {
      const ids = board.rows.filter(({ wave }) => wave === event.number).map(({ id }) => id);
      return `Wave ${event.number}${ids.length > 0 ? `: ${listSome(ids, 12)}` : ''}`;
    }
    case 'task': {
      const row = board.rows.find(({ id }) => id === event.task);
      return row && (row.endedAt || !isLive) ? describeRow(row) : undefined;
    }
    case 'step':
      if (isLive || !event.step) return undefined;
      return `${event.task ? `[${event.task}] ` : ''}${describeStep(event.step)}`;
    case 'commit':
      return `${event.id.slice(0, 7)} ${printableLine(event.subject)}`;
    case 'review':
      return describeReview(event);
    case 'notice':
      return event.text;
    case 'start':
    case 'usage':
    case 'report':
      return undefined;
  }
}

function describeRow(row: BoardRow): string {
  const facts = row.endedAt ? [timeOf(row, row.endedAt), costOf(row.usage)].filter(Boolean) : [];
  const spent = facts.length > 0 ? ` (${facts.join(', ')})` : '';
  return `[${row.id}] ${row.state}${spent}${row.step ? `: ${describeStep(row.step)}` : ''}`;
}

function headingOf({ branch, wave, rows, usage }: ShipBoard): string {
  const done = rows.filter(({ state }) => state === 'done').length;
  const parts = [
    wave && `Wave ${wave} of ${rows.at(-1)?.wave ?? wave}`,
    `${done} of ${count(rows.length, 'task')} done`,
    costOf(usage),
    printableLine(branch),
  ];
  return parts.filter(Boolean).join(' · ');
}

function mostInteresting(rows: BoardRow[], most: number): BoardRow[] {
  const rank = ({ state }: BoardRow): number => BY_INTEREST.indexOf(state);
  const kept = new Set(rows.toSorted((a, b) => rank(a) - rank(b)).slice(0, Math.max(most, 0)));
  return rows.filter((row) => kept.has(row));
}

function describeStep(step: ShipStep): string {
  return typeof step === 'string' ? printableLine(headline(step, 200)) : describeToolCall(step);
}

function timeOf({ startedAt, endedAt }: BoardRow, now: number): string {
  if (startedAt === undefined) return '';
  const seconds = Math.max(Math.floor(((endedAt ?? now) - startedAt) / 1000), 0);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
}

function costOf(usage: Usage): string {
  return formatCost(usage) ?? '';
}

function cut(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const options = { hard: true, wordWrap: false, trim: false };
  return `${wrapAnsi(text, Math.max(width - 1, 1), options).split('\n')[0]}…`;
}

function padded(text: string, width: number): string {
  const shown = cut(printableLine(text), width);
  return shown + ' '.repeat(Math.max(width - stringWidth(shown), 0));
}
