/** What a worker's last message says: of the plan, and of whether its work is finished. */

import { findAnnouncement, saysFinished } from '../../agent/follow-through.ts';
import { findPlan } from '../../agent/plan.ts';
import { headline } from '../../platform/wording.ts';

const LONGEST = 500;
/** As prompts.ts asks for it, with the bullets and bold type that models add. */
const ISSUE_LINE = /^[ \t>*_`-]*plan issue (resolved|unresolved)[*_`]*:[*_`]*(.*)$/gim;
const NOTHING = /^\(?(none|n\/a|nothing|no issues?)?\)?\.?$/i;
const STATUS_LINE = /^[ \t>*_`#-]*status[*_`]*:[*_` ]*(not finished|unfinished|finished)\b(.*)$/gim;
/** For a worker that says it in words of its own. */
const ADMISSION =
  /^\W*(?:not finished|unfinished)\W*(?:[:.]|$).*|\b(?:I(?: am|['’]m) not (?:yet )?(?:finished|done)\b|I (?:(?:could|did|have)(?: not|n['’]t)|was (?:not |un)able to) (?:yet )?(?:finish(?:ed)?\b|completed? (?:the|this) (?:sub)?task)|(?:task|work) is (?:not (?:yet )?(?:finished|complete|done)|unfinished|incomplete)\b).*/im;

export interface PlanIssues {
  resolved: string[];
  unresolved: string[];
}

/** What a worker's last message says of contradictions in the plan. */
export function readPlanIssues(answer: string): PlanIssues {
  const issues: PlanIssues = { resolved: [], unresolved: [] };
  for (const [, mark = '', said = ''] of answer.matchAll(ISSUE_LINE)) {
    const list = mark.toLowerCase() === 'resolved' ? issues.resolved : issues.unresolved;
    if (!NOTHING.test(said.trim())) list.push(headline(said, LONGEST));
  }
  return issues;
}

/**
 * The words in which a worker says that work is left, if it does. Once it `wasSentBack`, its word
 * that it has finished outweighs what only sounds like a promise.
 */
export function readWorkLeft(answer: string, wasSentBack: boolean): string | undefined {
  const [, status, why = ''] = [...answer.matchAll(STATUS_LINE)].at(-1) ?? [];
  if (status && status.toLowerCase() !== 'finished') {
    return headline(why.replace(/^[\s*_`:,.–—-]+/, ''), LONGEST) || 'It gave no reason.';
  }
  const account = answer.replace(STATUS_LINE, '').replace(ISSUE_LINE, '');
  if (status) return wasSentBack ? undefined : findAnnouncement(account);

  const [admission] = ADMISSION.exec(account) ?? [];
  if (admission) return headline(admission, LONGEST);
  const steps = saysFinished(account) ? undefined : findPlan(account);
  return findAnnouncement(account) ?? (steps && `Plan: ${headline(steps.join('; '), LONGEST)}`);
}
