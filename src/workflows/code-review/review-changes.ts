import { SharedLimits } from '../../agent/limits.ts';
import { Conversation } from '../../agent/conversation.ts';
import type { FrontEnd } from '../../agent/events.ts';
import { readerRole } from '../../agent/role.ts';
import { Session } from '../../agent/session.ts';
import { withScratchDraft } from '../../checks/scratch-draft.ts';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Model, Usage } from '../../model/model.ts';
import { HamsterError } from '../../platform/errors.ts';
import { count } from '../../platform/wording.ts';
import { answerUnattended } from '../../tools/permission/question.ts';
import type { Setup } from '../../workspace/setup.ts';
import { Workspace } from '../../workspace/workspace.ts';
import { splitIntoParts } from './diff-text.ts';
import type { Finding } from './finding.ts';
import { inReportOrder } from './finding.ts';
import { placeFinding } from './place-finding.ts';
import type { ReviewPart } from './prompts.ts';
import { askAgain, REVIEWER_PROMPT, reviewRequest } from './prompts.ts';
import { readReply } from './read-reply.ts';
import type { Skipped } from './sort-diffs.ts';
import { sortDiffs } from './sort-diffs.ts';

export interface ReviewRequest {
  setup: Setup;
  model: Model;
  /** Shows the code with the changes made. It is only read, and never becomes the current draft. */
  draft: Pick<Draft, 'changes'>;
  /** Their contents are in the blobs of the setup's project. */
  diffs: readonly FileDiff[];
  /** What the change is for: a brief, or commit messages. */
  context?: string | undefined;
  /** By default, nothing is shown and every question is refused. */
  frontEnd?: FrontEnd | undefined;
  signal: AbortSignal;
}

export type ReviewOutcome = (
  | { status: 'reviewed' }
  | { status: 'not-reviewed'; reason: string }
) & {
  /** The critical ones first. If not reviewed, those that were found before the review stopped. */
  findings: Finding[];
  /** What the model said of a file or a line that does not exist. */
  unplaced: Finding[];
  /** Files that the model was not shown. */
  skipped: Skipped[];
  usage: Usage;
};

/** In characters. Past this, a model overlooks more than a larger part saves. */
const LARGEST_PART = 100_000;
/** One character for each token of context: a third of it or less, and the rest is for reading. */
const ASSUMED_CONTEXT = 32_000;

export const UNATTENDED: FrontEnd = { emit() {}, ask: answerUnattended({ yes: false }) };

/** Has a model review `diffs`. A failure is "not reviewed": it rejects only when cancelled. */
export async function reviewChanges(request: ReviewRequest): Promise<ReviewOutcome> {
  const { setup, signal } = request;
  const { readable, skipped, findings } = sortDiffs(request.diffs, setup.settings);
  const unplaced: Finding[] = [];
  const allowance = new SharedLimits({ maxCost: setup.settings.maxCost });
  let reason: string | undefined;
  try {
    checkSize(
      readable.reduce((sum, { added, removed }) => sum + added + removed, 0),
      setup,
    );
    const metered = { ...request, diffs: readable, model: allowance.meter(request.model) };
    if (readable.length > 0) await reviewParts(metered, { findings, unplaced });
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof HamsterError)) throw error;
    reason = [error.message, error.hint].filter(Boolean).join('\n');
  }
  const found = { findings: inReportOrder(findings), unplaced, skipped, usage: allowance.usage };
  return reason ? { status: 'not-reviewed', reason, ...found } : { status: 'reviewed', ...found };
}

function checkSize(lines: number, { settings }: Setup): void {
  const { maxLines } = settings.review;
  if (lines <= maxLines) return;
  const limit = maxLines.toLocaleString('en-US');
  throw new HamsterError(`${count(lines, 'changed line')} are over the limit of ${limit}.`, {
    hint: 'Review some folders at a time, or raise the setting review.maxLines.',
  });
}

async function reviewParts(
  request: ReviewRequest,
  found: Pick<ReviewOutcome, 'findings' | 'unplaced'>,
): Promise<void> {
  const { setup, model, diffs, signal } = request;
  const size = (await model.contextSize(signal).catch(() => undefined)) ?? ASSUMED_CONTEXT;
  const byPath = new Map(diffs.map((diff) => [diff.path, diff]));

  // In a copy, so that the review neither waits for the draft's own session nor leaves a trace.
  await withScratchDraft(setup.project, request.draft.changes, async (scratch) => {
    const hooks = { notify() {}, progress() {}, confirm: async () => false };
    const workspace = new Workspace(setup, scratch, hooks);
    try {
      const mask = await workspace.sandbox.secrets.findMask();
      const parts = splitIntoParts(diffs, Math.min(size, LARGEST_PART), (text) => mask.apply(text));
      for (const [index, diff] of parts.entries()) {
        const part = { diff, number: index + 1, total: parts.length };
        for (const claim of await askReviewer(request, scratch, part)) {
          const finding = placeFinding(claim, workspace, byPath);
          if (finding) found.findings.push(finding);
          else found.unplaced.push({ ...claim, code: '' });
        }
      }
    } finally {
      await workspace.close();
    }
  });
}

/** Each part has a conversation of its own, and one more try if its reply cannot be read. */
async function askReviewer(
  { setup, model, context, signal, frontEnd = UNATTENDED }: ReviewRequest,
  draft: Draft,
  part: ReviewPart,
): Promise<Finding[]> {
  const role = readerRole(REVIEWER_PROMPT);
  const conversation = new Conversation(draft);
  const aside = { draft, conversation, role, staysAside: true };
  const session = new Session({ setup, model, frontEnd, ...aside });
  const ask = async (text: string): Promise<ReturnType<typeof readReply>> => {
    const result = await session.send({ text, label: 'review' }, signal);
    signal.throwIfAborted();
    if ('message' in result) throw new HamsterError(result.message);
    return readReply(result.answer);
  };

  try {
    let reading = await ask(reviewRequest(part, context));
    if ('complaint' in reading) reading = await ask(askAgain(reading.complaint));
    if ('claims' in reading) return reading.claims;
    throw new HamsterError(`The model's reply could not be read, twice: ${reading.complaint}.`, {
      hint: 'Try again, or use another model.',
    });
  } finally {
    await session.close();
  }
}
