/** The checks in the review: one row under the title, and a sheet with all that they said. */

import stringWidth from 'string-width';
import { type CheckResult, obstacleOf, type Standing } from '../../checks/verdict.ts';
import {
  describeOutputs,
  describeVerdict,
  summarizeVerdict,
} from '../../operations/reports/checks.ts';
import { withoutKeys } from '../../platform/api-keys.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';
import { cutEnd, piecesOf } from '../diff/widths.ts';
import { safe } from '../text.ts';
import { type Style, theme } from '../theme.ts';
import { drawHints, type Hint } from './draw-footer.ts';
import { obstacleTo } from './questions.ts';
import type { ReviewState } from './review-state.ts';

interface CheckRow {
  text: string;
  style: Style;
  hints?: Hint[];
}

const VIEW: Hint = ['v', 'view'];

/** Always one row, so that a verdict does not move the diff that the user is reading. */
export function drawCheckRow(state: ReviewState, columns: number): string {
  const { text, style, hints = [] } = checkRowOf(state);
  const keys = hints.length > 0 ? `  ${drawHints(hints, columns >> 1)}` : '';
  return style(cutEnd(printableLine(withoutKeys(text)), columns - stringWidth(keys))) + keys;
}

export function checkSheet({ checks }: ReviewState, columns: number): string[] {
  if (checks.kind !== 'ended') return [];
  // What a stale verdict found is still worth reading, under a title that says it is stale.
  const [, ...results] = describeVerdict({ ...checks.verdict, stale: undefined }).split('\n');
  const text = [results.join('\n'), ...describeOutputs(checks.verdict)].join('\n\n').trimEnd();
  return safe(text)
    .replaceAll('\t', '    ')
    .split('\n')
    .flatMap((line) => [...piecesOf(line, columns)].map((piece) => line.slice(...piece)));
}

function checkRowOf(state: ReviewState): CheckRow {
  const { checks } = state;
  switch (checks.kind) {
    case 'not-run':
      return { text: 'Checks have not run', style: theme.muted, hints: [['r', 'run them']] };
    case 'none':
      return { text: 'No checks were found, so nothing is verified', style: theme.muted };
    case 'running':
      return { text: `◦ ${checks.label}…`, style: theme.accent };
    case 'ended':
      return verdictRow(checks.verdict, state);
  }
}

function verdictRow(verdict: Standing, state: ReviewState): CheckRow {
  const summary = summarizeVerdict(verdict);
  const rerun: Hint = ['r', 'rerun'];
  if (verdict.stale) return { text: `? ${summary}`, style: theme.warning, hints: [rerun] };

  const telling = verdict.results.filter(({ status }) => status === verdict.status);
  const text = `${summary}: ${telling.map(gistOf).join(', ')}`;
  if (verdict.status === 'passed') return { text: `✓ ${text}`, style: theme.success };
  if (verdict.status === 'unverified') {
    return { text: `? ${text}`, style: theme.warning, hints: [VIEW, rerun] };
  }
  const style = obstacleOf(verdict) === 'new-failures' ? theme.error : theme.warning;
  const hints: Hint[] = obstacleTo('repair', state) ? [VIEW] : [VIEW, ['f', 'fix']];
  return { text: `✗ ${text}`, style, hints };
}

function gistOf(result: CheckResult): string {
  if (result.status === 'passed') return result.check;
  if (result.status === 'unverified') return `${result.check} (${headline(result.reason, 200)})`;
  const [first, ...others] = result.failures.filter(({ isNew }) => isNew === result.isNew);
  if (!first) return result.check;
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  return `${result.check} (${headline(first.name, 200)}${more})`;
}
