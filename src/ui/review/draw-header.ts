/** The top of the review: the totals, what to know about the whole draft, and the list of files. */

import stringWidth from 'string-width';
import { shownPath } from '../../draft/diff/file-diff.ts';
import { describeSize, KIND_LETTER } from '../../operations/reports/changes.ts';
import { inSlashWords } from '../../operations/reports/slash-words.ts';
import { printableLine } from '../../platform/printable.ts';
import { count } from '../../platform/wording.ts';
import { FLAG_TEXT } from '../../workspace/flags.ts';
import { cutEnd, cutStart } from '../diff/widths.ts';
import { windowStart } from '../text.ts';
import { theme } from '../theme.ts';
import { type Verdict, verdictOn } from './choices.ts';
import { drawCheckRow } from './draw-checks.ts';
import { wrapWords } from './draw-footer.ts';
import type { ReviewData, ShownFile } from './review-data.ts';
import type { ReviewState } from './review-state.ts';

const BOXES: Record<Verdict, string> = { taken: '[x]', partly: '[~]', rejected: '[ ]' };
/** The pointer, the box and the letter. */
const MARGIN = 8;
const SIZE_COLUMN = 9;
const CAUTION_COLUMN = 12;

export function drawSummary(state: ReviewState, columns: number): string[] {
  const { data } = state;
  const warnings = [...data.warnings, ...data.heldBack.map(inSlashWords)].flatMap((text) =>
    wrapWords(`! ${text}`, theme.warning, columns),
  );
  return [drawTotals(data), drawCheckRow(state, columns), ...warnings];
}

function drawTotals({ files }: ReviewData): string {
  const total = (amountOf: (file: ShownFile) => number): number =>
    files.reduce((sum, file) => sum + amountOf(file), 0);
  const conflicts = total(({ conflict }) => (conflict ? 1 : 0));
  const flagged = total(({ flags }) => Math.sign(flags.length));
  const added = theme.added(`+${total((file) => file.added)}`);
  const removed = theme.removed(`-${total((file) => file.removed)}`);
  const parts = [
    theme.heading('Review'),
    count(files.length, 'file'),
    `${added} ${removed}`,
    conflicts > 0 && theme.error(count(conflicts, 'conflict')),
    flagged > 0 && theme.warning(`${flagged} flagged`),
  ];
  return parts.filter(Boolean).join('  ');
}

/** The `height` files round the current one. */
export function drawFileList(state: ReviewState, height: number, columns: number): string[] {
  const { files } = state.data;
  const first = windowStart(state.file, files.length, height);
  const shown = files.slice(first, first + height);
  const widest = files.reduce((most, file) => Math.max(most, roughWidth(shownPath(file))), 0);
  const width = Math.max(Math.min(widest, columns - MARGIN - SIZE_COLUMN - CAUTION_COLUMN), 2);

  return shown.map((file, index) => {
    const isCurrent = first + index === state.file;
    const verdict = verdictOn(file, state.rejections);
    const path = cutStart(printableLine(shownPath(file)), width);
    const name = `${isCurrent ? '›' : ' '} ${BOXES[verdict]} ${KIND_LETTER[file.kind]} ${path}`;
    const plain = verdict === 'rejected' ? theme.muted(name) : name;
    const padding = ' '.repeat(Math.max(width - stringWidth(path), 0) + 2);
    const details = drawDetails(file, columns - MARGIN - width - 2);
    return (isCurrent ? theme.selected(name) : plain) + padding + details;
  });
}

/** To measure thousands of paths exactly would slow every frame. */
function roughWidth(path: string): number {
  return Buffer.byteLength(path);
}

function drawDetails(file: ShownFile, room: number): string {
  const [flag] = file.flags;
  const caution = file.conflict ? 'conflict' : flag && FLAG_TEXT[flag];
  const size = cutEnd(describeSize(file), caution ? room - 3 : room);
  const counts = size.replace(/^(\+\d+) (-\d+)/, (_, added, removed) => {
    return `${theme.added(added)} ${theme.removed(removed)}`;
  });
  if (!caution) return counts;

  const used = Math.max(stringWidth(size), SIZE_COLUMN - 1) + 1;
  const style = file.conflict ? theme.error : theme.warning;
  return counts + ' '.repeat(used - stringWidth(size)) + style(cutEnd(`! ${caution}`, room - used));
}
