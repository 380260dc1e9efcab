/** The bottom of the review: the keys that work now, a question, or a comment being written. */

import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { maskKeys } from '../../platform/api-keys.ts';
import { printable } from '../../platform/printable.ts';
import { count } from '../../platform/wording.ts';
import { cutEnd } from '../diff/widths.ts';
import { type FieldView, viewField } from '../input/field-view.ts';
import { type Style, theme } from '../theme.ts';
import { isStale } from './check-status.ts';
import { obstacleTo, questionFor } from './questions.ts';
import { type Commenting, type Confirming, currentFile, type ReviewState } from './review-state.ts';

export type Hint = [key: string, meaning: string];

const COMMENT_ROWS = 4;

export function drawFooter(state: ReviewState, columns: number): string[] {
  const { mode, notice } = state;
  switch (mode.kind) {
    case 'browsing': {
      const here = drawHints(browsingHints(state), columns);
      const main = drawHints(mainHints(state), columns);
      if (!notice) return [here, main];
      // A notice takes the place of one row of keys, and a conflict's are the ones needed next.
      return [
        ...wrapWords(notice, theme.warning, columns),
        currentFile(state)?.conflict ? here : main,
      ];
    }
    case 'keys':
      return [drawHints([['Esc', 'back']], columns)];
    case 'results':
      return [
        drawHints(
          [
            ['↑↓', 'scroll'],
            ['Esc', 'back'],
          ],
          columns,
        ),
      ];
    case 'confirming':
      return drawQuestion(mode, state, columns);
    case 'commenting':
      return drawComment(mode, notice, columns);
    case 'busy':
      return ['', theme.muted(mode.label)];
  }
}

export function wrapWords(text: string, style: Style, columns: number): string[] {
  const lines = wrapAnsi(printable(text), columns, { hard: true }).split('\n');
  return lines.map((line) => style(line));
}

/** As many as fit, and always the last. */
export function drawHints(hints: Hint[], columns: number): string {
  const drawn = hints.map(([key, meaning]) => `${theme.key(key)} ${theme.muted(meaning)}`);
  while (drawn.length > 1 && stringWidth(drawn.join('  ')) > columns) drawn.splice(-2, 1);
  return drawn.join('  ');
}

function browsingHints(state: ReviewState): Hint[] {
  if (currentFile(state)?.conflict) {
    return [
      ['m', 'mine'],
      ['t', "the draft's"],
      ['e', 'edit'],
      ['h', 'let Hamster resolve it'],
    ];
  }
  return [
    ['↑↓', 'hunk'],
    ['←→', 'file'],
    ['space', 'reject'],
    ['x', 'whole file'],
    ['e', 'edit'],
    ['c', 'comment'],
  ];
}

function mainHints({ comments, rejections }: ReviewState): Hint[] {
  const send: Hint[] =
    comments.length > 0 ? [['s', `send ${count(comments.length, 'comment')}`]] : [];
  return [
    ['a', 'apply'],
    ...send,
    ['Esc', 'keep drafting'],
    ['d', rejections.size > 0 ? 'discard rejected' : 'discard'],
    ['?', 'keys'],
  ];
}

function drawQuestion(
  { intent, warning }: Confirming,
  state: ReviewState,
  columns: number,
): string[] {
  const back: Hint = ['Esc', 'back'];
  const obstacle = obstacleTo(intent, state);
  if (obstacle) return [...wrapWords(obstacle, theme.warning, columns), drawHints([back], columns)];
  const question = wrapWords(warning ?? questionFor(intent, state), theme.selected, columns);
  const rerun: Hint[] = intent === 'apply' && isStale(state.checks) ? [['r', 'check first']] : [];
  return [...question, drawHints([['Enter', 'yes'], ...rerun, back], columns)];
}

/** The comment that is being written. It stands right above the footer's last row. */
export function commentField({ editor }: Commenting, columns: number): FieldView {
  const written = { text: maskKeys(editor.text), caret: editor.caret };
  return viewField(written, { columns, rows: COMMENT_ROWS }, 'Comment on this hunk', '✎ ');
}

function drawComment(mode: Commenting, notice: string | undefined, columns: number): string[] {
  const hints: Hint[] = [
    ['Enter', 'save'],
    ['Esc', 'cancel'],
  ];
  const last = notice ? theme.warning(cutEnd(notice, columns)) : drawHints(hints, columns);
  return [...commentField(mode, columns).lines, last];
}
