/**
 * What each key means. No key changes a file alone: a letter asks, and only Enter answers. So a
 * sentence that is typed into the review by mistake does nothing, and goes back to the message.
 */

import { Editor, LONGEST_FIELD_PASTE, NEW_LINE_KEYS } from '../input/editor.ts';
import type { Key } from '../terminal/keys.ts';
import { isStale } from './check-status.ts';
import { commentOn } from './choices.ts';
import { obstacleTo, takenFiles, warningBeforeApply } from './questions.ts';
import {
  BROWSING,
  type Commenting,
  type Confirming,
  currentFile,
  type Geometry,
  type Intent,
  type Mode,
  type ReviewEvent,
  type ReviewState,
} from './review-state.ts';

export interface Reaction {
  event?: ReviewEvent | undefined;
  /** What the user has confirmed. */
  perform?: Intent | 'leave';
  /** The letters that asked for the checks to run, which may yet prove to begin a sentence. */
  check?: string;
  /** Text that was meant for the message. */
  stray?: string;
}

export const KEY_SHEET: [keys: string, meaning: string][] = [
  ['↑ ↓', 'previous or next hunk, through all of each'],
  ['← →', 'previous or next file; < > go 20 at a time'],
  ['PgUp PgDn', 'scroll a page; Home, End go to the ends'],
  ['space', 'reject this hunk, or take it again'],
  ['x  X', 'the same for this file, or for all files'],
  ['c  s', 'comment on this hunk; send the comments'],
  ['e', 'edit this file in $EDITOR'],
  ['r  v  f', 'checks: run, view, have the model fix'],
  ['a', 'apply what is taken; the rest stays pending'],
  ['d', 'discard what is rejected, or else everything'],
  ['m  t  h', "a conflict: mine, the draft's, or ask Hamster"],
  ['Esc', 'keep drafting'],
];

const FILES_PER_LEAP = 20;

const INTENTS = new Map<string, Intent>([
  ['a', 'apply'],
  ['d', 'discard'],
  ['s', 'send'],
  ['e', 'edit'],
  ['f', 'repair'],
  ['m', 'mine'],
  ['t', 'draft'],
  ['h', 'resolve'],
]);

const PLAIN_KEYS = new Map<string, ReviewEvent>([
  [' ', { type: 'toggle', scope: 'hunk' }],
  ['x', { type: 'toggle', scope: 'file' }],
  ['X', { type: 'toggle', scope: 'all' }],
  ['<', { type: 'step-file', by: -FILES_PER_LEAP }],
  ['>', { type: 'step-file', by: FILES_PER_LEAP }],
  ['?', { type: 'mode', mode: { kind: 'keys' } }],
]);

/**
 * Whether the review takes a key that would otherwise be the message's: a paste into a comment, or
 * a first character that loses nothing if a sentence follows.
 */
export function claims(state: ReviewState, { name, text }: Key): boolean {
  if (name === 'paste') return state.mode.kind === 'commenting';
  if (name !== 'text' || state.mode.kind !== 'browsing') return false;
  const intent = INTENTS.get(text);
  return intent ? obstacleTo(intent, state) === undefined : text === ' ' || text === '?';
}

export function react(state: ReviewState, key: Key, geometry: Geometry): Reaction {
  const { mode } = state;
  const text = key.name === 'text' ? key.text : '';
  switch (mode.kind) {
    case 'browsing':
      if (key.name === 'escape') return { perform: 'leave' };
      return text ? reactToText(state, text) : { event: movementFor(key, geometry) };
    case 'keys':
      return key.name === 'enter' ? {} : enter(BROWSING);
    case 'results':
      if (text === 'r' || text === 'f') return reactToText(state, text);
      return text
        ? { ...enter(BROWSING), stray: `v${text}` }
        : scrollResults(mode.top, key, geometry);
    case 'confirming':
      return answer(state, mode, text, key);
    case 'commenting':
      return editComment(mode, key);
    case 'busy':
      return text ? { stray: text } : {};
  }
}

function enter(mode: Mode): Reaction {
  return { event: { type: 'mode', mode } };
}

function pageRows({ name }: Key, { height, length }: Geometry): number | undefined {
  const page = Math.max(height - 1, 1);
  const rows: Record<string, number> = {
    pageup: -page,
    pagedown: page,
    home: -length,
    end: length,
  };
  return rows[name];
}

function movementFor(key: Key, geometry: Geometry): ReviewEvent | undefined {
  const { name } = key;
  const by = name === 'up' || name === 'left' ? -1 : 1;
  if (name === 'up' || name === 'down') return { type: 'step-hunk', by, geometry };
  if (name === 'left' || name === 'right') return { type: 'step-file', by };
  const rows = pageRows(key, geometry);
  return rows === undefined ? undefined : { type: 'scroll', rows, geometry };
}

function scrollResults(from: number, key: Key, geometry: Geometry): Reaction {
  if (key.name === 'escape') return enter(BROWSING);
  const step = key.name === 'down' ? 1 : -Number(key.name === 'up');
  const top = from + (pageRows(key, geometry) ?? step);
  const last = geometry.length - geometry.height;
  return enter({ kind: 'results', top: Math.max(Math.min(top, last), 0) });
}

function reactToText(state: ReviewState, text: string): Reaction {
  const file = currentFile(state);
  if (!file) return { stray: text };
  if (text === 'c') {
    const editor = new Editor();
    editor.set(commentOn(state.comments, file, state.hunk)?.text ?? '');
    return enter({ kind: 'commenting', editor, isUntouched: true });
  }
  if (text === 'r') return rerun(state, text);
  if (text === 'v' && state.checks.kind === 'ended') return enter({ kind: 'results', top: 0 });
  const intent = INTENTS.get(text);
  if (intent) return enter({ kind: 'confirming', intent, typed: text });
  const event = PLAIN_KEYS.get(text);
  return event ? { event } : { stray: text };
}

function rerun(state: ReviewState, typed: string): Reaction {
  if (takenFiles(state).length > 0) return { ...enter(BROWSING), check: typed };
  return {
    event: { type: 'notice', text: 'Everything is rejected, so there is nothing to check.' },
  };
}

function answer(state: ReviewState, mode: Confirming, text: string, key: Key): Reaction {
  const { intent, typed } = mode;
  if (text === 'r' && intent === 'apply' && isStale(state.checks))
    return rerun(state, typed + text);
  if (key.name !== 'enter') return { ...enter(BROWSING), ...(text && { stray: typed + text }) };
  if (obstacleTo(intent, state)) return {};
  const warning = intent === 'apply' && !mode.warning ? warningBeforeApply(state) : undefined;
  return warning ? enter({ ...mode, typed: '', warning }) : { perform: intent };
}

function editComment({ editor, isUntouched }: Commenting, key: Key): Reaction {
  if (key.name === 'escape') return enter(BROWSING);
  // Out of habit, Enter may follow the key that began the comment.
  if (key.name === 'enter') return isUntouched ? {} : { event: { type: 'save-comment' } };
  if (key.text.length > LONGEST_FIELD_PASTE) {
    return { event: { type: 'notice', text: 'That paste is too long for a comment.' } };
  }
  if (NEW_LINE_KEYS.includes(key.name)) editor.insert('\n');
  else editor.press(key);
  return enter({ kind: 'commenting', editor });
}
