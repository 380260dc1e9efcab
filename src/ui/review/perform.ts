/** Carries out what the user confirmed, and says how the review goes on. */

import type { Install } from '../../checks/installs.ts';
import type { Standing } from '../../checks/verdict.ts';
import type { CommandHost } from '../../commands/slash-command.ts';
import { ConflictError } from '../../draft/merge/conflict.ts';
import { describeApplied, describeDiscarded } from '../../operations/reports/operations.ts';
import { inSlashWords } from '../../operations/reports/slash-words.ts';
import { describeError } from '../../platform/errors.ts';
import { count } from '../../platform/wording.ts';
import { freshVerdict } from './check-status.ts';
import { describeRejected } from './choices.ts';
import { applyTaken, discardRejected, editFile, settleConflict } from './draft-actions.ts';
import { askToResolve, messageFromComments } from './feedback.ts';
import { currentFile, type Intent, type ReviewState } from './review-state.ts';

/** The turn that follows a review. */
export type Next = { kind: 'message'; text: string } | { kind: 'repair'; verdict: Standing };

export type Outcome =
  /** `focus` is the path to show. */
  | { kind: 'stay'; notice?: string; focus?: string | undefined }
  | { kind: 'close'; next?: Next | undefined; installs?: Install[] };

/** It never rejects: a failure is told, and the review stays open with the user's choices. */
export async function perform(
  intent: Intent,
  state: ReviewState,
  host: CommandHost,
): Promise<Outcome> {
  try {
    return await carryOut(intent, state, host);
  } catch (error) {
    if (!(error instanceof ConflictError)) return { kind: 'stay', notice: describeError(error) };
    const { conflicts } = error;
    const notice = `Nothing was written: ${count(conflicts.length, 'conflict')} with your own edits.`;
    return { kind: 'stay', notice, focus: conflicts[0]?.path };
  }
}

async function carryOut(intent: Intent, state: ReviewState, host: CommandHost): Promise<Outcome> {
  const { workspace } = host.session;
  const file = currentFile(state);
  const comments = messageFromComments(state.comments);
  if (!file) return { kind: 'close' };

  switch (intent) {
    case 'apply': {
      const applied = await applyTaken(workspace, state);
      host.dialogue.say(inSlashWords(describeApplied(workspace.draft, applied)));
      return { kind: 'close', next: messageOf(comments), installs: applied.installs };
    }
    case 'discard':
      return discard(state, host);
    case 'send':
      return { kind: 'close', next: messageOf(comments) };
    case 'repair': {
      const verdict = freshVerdict(state.checks);
      return verdict ? { kind: 'close', next: { kind: 'repair', verdict } } : { kind: 'stay' };
    }
    case 'edit': {
      const isChanged = await editFile(host, file);
      return {
        kind: 'stay',
        notice: isChanged ? 'Your edit is in the draft.' : 'Nothing changed.',
      };
    }
    case 'mine':
    case 'draft': {
      await settleConflict(workspace, file, intent);
      const side = intent === 'mine' ? 'your' : "the draft's";
      return { kind: 'stay', notice: `${file.path} now has ${side} side. /undo takes that back.` };
    }
    case 'resolve':
      await settleConflict(workspace, file, 'both');
      return { kind: 'close', next: messageOf(askToResolve(file.path), comments) };
  }
}

function messageOf(...parts: (string | undefined)[]): Next | undefined {
  const text = parts.filter(Boolean).join('\n\n');
  return text ? { kind: 'message', text } : undefined;
}

async function discard(state: ReviewState, { session }: CommandHost): Promise<Outcome> {
  const { workspace } = session;
  const dropped = await discardRejected(workspace, state);
  if (workspace.draft.changes.size === 0) {
    return { kind: 'stay', notice: describeDiscarded(workspace.draft, dropped) };
  }
  const rejected = describeRejected(state.data.files, state.rejections);
  return { kind: 'stay', notice: `Discarded ${rejected}. /undo brings that back.` };
}
