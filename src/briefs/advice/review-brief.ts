/** `hamster plan --review`: has a model review a brief before it is built. */

import { readerRole } from '../../agent/role.ts';
import type { Usage } from '../../model/model.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { Brief, Plan } from '../brief.ts';
import { describeWaves, planWaves } from '../waves.ts';
import { type Adviser, type Citations, checkCitations, consult } from './consult.ts';
import {
  askForParts,
  type BriefReviewKind,
  listPlan,
  quoteBrief,
  REVIEW_PERSPECTIVES,
  type ReviewPerspective,
  reviewPrompt,
} from './prompts.ts';

const MOST_WAVE_CHARACTERS = 12_000;

export interface BriefReview extends Citations {
  kind: BriefReviewKind;
  /** Markdown. */
  text: string;
  /** The parts that the model left out, though it was asked twice. */
  missing: string[];
  usage: Usage;
}

export function reviewBrief(
  adviser: Adviser,
  plan: Plan,
  brief: Brief,
  kind: BriefReviewKind,
): Promise<BriefReview> {
  const perspective = REVIEW_PERSPECTIVES[kind];
  const role = readerRole(`${reviewPrompt(perspective)}\n\n${listPlan(plan)}`);
  const waves = describeWaves(brief, planWaves(brief)).slice(0, MOST_WAVE_CHARACTERS);
  return consult(adviser, { role }, async ({ say, draft }) => {
    let text = await say(`Review this brief.\n\n${quoteBrief(brief)}\n\nIts waves:\n\n${waves}`);
    const lacking = missingParts(text, perspective);
    if (lacking.length > 0) text = `${text}\n\n${await say(askForParts(lacking))}`.trim();
    if (text === '') throw new HamsterError('The model wrote no review.', { hint: 'Try again.' });
    return { kind, text, missing: missingParts(text, perspective), ...checkCitations(text, draft) };
  });
}

function missingParts(text: string, { parts }: ReviewPerspective): string[] {
  const hasHeading = (name: string): boolean =>
    new RegExp(`^[#*\\d][#*\\d.) ]*${name}\\b`, 'im').test(text);
  return Object.keys(parts).filter((name) => !hasHeading(name));
}
