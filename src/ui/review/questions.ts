/** What the review asks before it acts, and why it sometimes cannot. */

import { cautionsAbout, questionAbout } from '../../operations/apply.ts';
import { summarizeVerdict } from '../../operations/reports/checks.ts';
import { count } from '../../platform/wording.ts';
import { type CheckStatus, freshVerdict, hasNewFailures, isStale } from './check-status.ts';
import { describeRejected, verdictOn } from './choices.ts';
import type { ShownFile } from './review-data.ts';
import { currentFile, type Intent, type ReviewState } from './review-state.ts';

export function takenFiles({ data, rejections }: ReviewState): ShownFile[] {
  return data.files.filter((file) => verdictOn(file, rejections) !== 'rejected');
}

/** Why `intent` cannot be done now, if it cannot. */
export function obstacleTo(intent: Intent, state: ReviewState): string | undefined {
  const file = currentFile(state);
  switch (intent) {
    case 'apply':
      return takenFiles(state).length === 0 ? 'Everything is rejected.' : undefined;
    case 'send':
      return state.comments.length === 0 ? 'There is no comment yet. c writes one.' : undefined;
    case 'repair':
      return obstacleToRepair(state);
    case 'discard':
      return undefined;
    default:
      return file && obstacleIn(file, intent);
  }
}

function obstacleToRepair({ checks, rejections }: ReviewState): string | undefined {
  if (!hasNewFailures(checks)) return 'The checks show no new failure in what is taken.';
  if (rejections.size === 0) return undefined;
  return 'The model sees the whole draft. First discard what you rejected (d), or take it again.';
}

function obstacleIn(file: ShownFile, intent: Intent): string | undefined {
  const { conflict, path } = file;
  if (!conflict) {
    if (intent !== 'edit') return `${path} has no conflict.`;
    return file.after.kind === 'file' && !file.isBinary ? undefined : 'Only text can be edited.';
  }
  if (intent === 'draft' && conflict.cause.reason === 'blocked') {
    return `That would delete what is in its way. To do so: /apply --take draft ${path}`;
  }
  const needsLines = intent === 'edit' || intent === 'resolve';
  if (needsLines && conflict.overlaps.length === 0) return 'These sides have no lines to combine.';
  return undefined;
}

export function questionFor(intent: Intent, state: ReviewState): string {
  const path = currentFile(state)?.path;
  switch (intent) {
    case 'apply':
      return askToApply(state);
    case 'discard':
      return `Discard ${describeDiscard(state)}? /undo brings it back.`;
    case 'send':
      return `Send ${count(state.comments.length, 'comment')} to the model, and apply nothing yet?`;
    case 'repair':
      return 'Send the new failures to the model, and apply nothing yet?';
    case 'edit':
      return `Edit the draft's ${path} in your editor?`;
    case 'mine':
      return `Keep your side of the conflict in ${path}?`;
    case 'draft':
      return `Take the draft's side in ${path}? Applying will then replace yours.`;
    case 'resolve':
      return `Ask the model to combine both sides of ${path}?`;
  }
}

function describeDiscard({ data, rejections }: ReviewState): string {
  const rejected = describeRejected(data.files, rejections);
  if (rejected) return `what you rejected (${rejected})`;
  return `all that is pending (${count(data.files.length, 'file')})`;
}

function askToApply(state: ReviewState): string {
  const taken = takenFiles(state);
  const rejected = describeRejected(state.data.files, state.rejections);
  const { length: comments } = state.comments;
  const sentences = [
    `Apply ${count(taken.length, 'file')} to your project?`,
    cautionAboutChecks(state.checks),
    ...cautionsAbout(taken, undefined).flatMap(({ text, isStopping }) => (isStopping ? [] : text)),
    rejected && `What you rejected (${rejected}) stays pending.`,
    comments > 0 && `Then the model gets your ${count(comments, 'comment')}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function cautionAboutChecks(checks: CheckStatus): string | undefined {
  if (checks.kind === 'running') return 'The checks have not finished.';
  if (checks.kind !== 'ended') return undefined;
  if (isStale(checks)) return 'The checks are stale.';
  return checks.verdict.status === 'passed' ? undefined : `${summarizeVerdict(checks.verdict)}.`;
}

/** What is so seldom meant that a habitual Enter must not let it through. */
export function warningBeforeApply(state: ReviewState): string | undefined {
  return questionAbout(cautionsAbout(takenFiles(state), freshVerdict(state.checks)));
}
