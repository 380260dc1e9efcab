/**
 * Apply, as every front end does it: one list of cautions, and one policy. A caution of the
 * `stopping` kind needs a person's yes, and so stops an apply that has nobody to give one.
 */

import type { Obstacle, Standing } from '../checks/verdict.ts';
import { obstacleOf } from '../checks/verdict.ts';
import type { ApplyOptions } from '../draft/apply.ts';
import { findConflicts } from '../draft/apply.ts';
import type { Draft } from '../draft/draft.ts';
import { ConflictError } from '../draft/merge/conflict.ts';
import { selectChanges } from '../draft/selection.ts';
import { HamsterError } from '../platform/errors.ts';
import { listSome } from '../platform/wording.ts';
import type { Flag } from '../workspace/flags.ts';
import { FLAG_TEXT } from '../workspace/flags.ts';
import type { Review, ReviewedFile } from '../workspace/review.ts';
import { buildReview } from '../workspace/review.ts';
import type { AppliedDraft, Workspace } from '../workspace/workspace.ts';
import { summarizeVerdict } from './reports/checks.ts';

/** Who stands behind an apply. */
export type Approver =
  /** A person who has seen the cautions in the review, or who typed `hamster apply`, which never prompts. */
  | { is: 'decided' }
  | { is: 'asked'; confirm(question: string): Promise<boolean> }
  | {
      is: 'nobody';
      /** Whether checks ran for this apply. If so, their verdict must allow it. */
      wasChecked: boolean;
      allowOldFailures?: boolean | undefined;
      /** How to apply it all the same. */
      byHand?: string;
    };

export interface ApplyRequest extends ApplyOptions {
  approver: Approver;
  /** The paths in which the user has rejected something that this apply would write. */
  rejected?: readonly string[] | undefined;
  /** Hears each caution that nobody was asked about, before anything is written. */
  tell(text: string): void;
}

export interface Caution {
  text: string;
  /** Whether it is so seldom meant that it needs a person's yes. */
  isStopping: boolean;
}

const STOPPING_FLAGS: Flag[] = ['conflict-markers', 'uncommitted-work', 'masked-text'];
const OTHER_FLAGS: Flag[] = ['runs-code', 'big-deletion', 'deletes-tests', 'skips-tests'];

const REFUSALS: Record<Obstacle, [problem: string, way: string]> = {
  'new-failures': ['fails the checks', '`hamster check` shows their output.'],
  'old-failures': [
    'fails the checks, as the project does without it',
    '--allow-old-failures lets such failures pass.',
  ],
  unverified: ['could not be verified', '--no-checks skips the checks.'],
  stale: [
    'has no verdict on your files as they are now',
    'If a program keeps writing to the project, have git ignore that file.',
  ],
};

/** An apply that nobody stood behind, and that the policy does not let through. */
export class ApplyRefusal extends HamsterError {}

/** Undefined if the user was asked, and said no. */
export function applyChanges(
  workspace: Workspace,
  request: ApplyRequest & { approver: { is: 'decided' | 'nobody' } },
): Promise<AppliedDraft>;
export function applyChanges(
  workspace: Workspace,
  request: ApplyRequest,
): Promise<AppliedDraft | undefined>;
export async function applyChanges(
  workspace: Workspace,
  { approver, rejected = [], tell, ...options }: ApplyRequest,
): Promise<AppliedDraft | undefined> {
  const { draft } = workspace;
  const { paths } = options;
  await workspace.pickIgnored(paths);
  const review = await buildReview(workspace, paths, options.parts);
  const selected = selectChanges(draft.changes, paths);
  const cautions = [
    ...cautionsAbout(review.files, review.verdict),
    ...cautionAboutRejected(rejected.filter((path) => selected.has(path))),
  ];
  const question = questionAbout(cautions);

  if (approver.is === 'nobody') refuseUnattended(draft, review, approver);
  const isAsked = approver.is === 'asked' && question !== undefined;
  for (const { text, isStopping } of cautions) if (!(isAsked && isStopping)) tell(text);
  if (review.files.length > 0) review.warnings.forEach((warning) => void tell(warning));
  if (isAsked && !(await approver.confirm(question))) {
    return undefined;
  }
  // Only what the cautions were about is written.
  return workspace.apply({ ...options, revision: options.revision ?? review.revision });
}

/** What to know before these files are applied, the gravest first. */
export function cautionsAbout(
  files: readonly Pick<ReviewedFile, 'path' | 'flags'>[],
  verdict: Standing | undefined,
): Caution[] {
  const flagged = [...STOPPING_FLAGS, ...OTHER_FLAGS].flatMap((flag): Caution[] => {
    const paths = pathsWith(flag, files);
    const text = `The change to ${listSome(paths, 3)} ${FLAG_TEXT[flag]}.`;
    return paths.length > 0 ? [{ text, isStopping: STOPPING_FLAGS.includes(flag) }] : [];
  });
  const obstacle = files.length > 0 && verdict && obstacleOf(verdict);
  if (!obstacle) return flagged;
  const isStopping = obstacle === 'new-failures' && !verdict.stale;
  const text = isStopping ? 'This makes the checks fail.' : `${summarizeVerdict(verdict)}.`;
  return [...flagged, { text, isStopping }];
}

/** Undefined if none of them needs a person's yes. */
export function questionAbout(cautions: readonly Caution[]): string | undefined {
  const stopping = cautions.filter(({ isStopping }) => isStopping).map(({ text }) => text);
  return stopping.length > 0 ? [...stopping, 'Apply anyway?'].join(' ') : undefined;
}

function cautionAboutRejected(paths: readonly string[]): Caution[] {
  const text = `This includes what you rejected in ${listSome(paths, 3)}; /pick leaves it out.`;
  return paths.length > 0 ? [{ text, isStopping: true }] : [];
}

function pathsWith(flag: Flag, files: readonly Pick<ReviewedFile, 'path' | 'flags'>[]): string[] {
  return files.filter(({ flags }) => flags.includes(flag)).map(({ path }) => path);
}

function refuseUnattended(
  draft: Draft,
  { files, verdict }: Review,
  approver: Extract<Approver, { is: 'nobody' }>,
): void {
  const { wasChecked, allowOldFailures, byHand = 'run `hamster apply`' } = approver;
  for (const flag of STOPPING_FLAGS) {
    const paths = pathsWith(flag, files);
    if (paths.length === 0) continue;
    const message = `Draft ${draft.id} ${FLAG_TEXT[flag]} in ${listSome(paths)}. It was not applied.`;
    throw new ApplyRefusal(message, {
      hint: `Look at \`hamster diff\`. If that is what you want, ${byHand}.`,
    });
  }

  const obstacle = wasChecked && (verdict ? obstacleOf(verdict) : 'stale');
  if (!obstacle || (obstacle === 'old-failures' && allowOldFailures)) return;
  const conflicts = findConflicts(draft);
  if (conflicts.length > 0) {
    const hint = 'The draft is kept. `hamster sync --take both` puts both sides in it to edit.';
    const { message, exitCode } = new ConflictError(conflicts, hint);
    throw new ApplyRefusal(message, { hint, exitCode });
  }
  const [problem, way] = REFUSALS[obstacle];
  const anyway = draft.changes.size > 0 ? ' `hamster apply` applies the draft all the same.' : '';
  throw new ApplyRefusal(`Draft ${draft.id} ${problem}, so nothing was applied.`, {
    hint: way + anyway,
  });
}
