import type { Citations } from '../../briefs/advice/citations.ts';
import type { BriefReview } from '../../briefs/advice/review-brief.ts';
import type { Brief } from '../../briefs/brief.ts';
import { allTasks, whyNotActionable } from '../../briefs/brief.ts';
import { describeWaves } from '../../briefs/describe-waves.ts';
import { describeProblems } from '../../briefs/problems.ts';
import { planWaves } from '../../briefs/waves.ts';
import type { Initialized } from '../../briefs/write/init-plan.ts';
import { count, listSome } from '../../platform/wording.ts';
import { FIRST_BRIEF } from '../plan/pick-brief.ts';

export function describeInitialized({ account, created }: Initialized): string {
  if (created.length === 0) return `The plan is already set up, in .hamster/${account}/.`;
  const names = created.map((path) => `  ${path.replace(/\.gitkeep$/, '')}`);
  return ['Made:', ...names, FIRST_BRIEF].join('\n');
}

/** The waves, and whatever would keep them from being shipped. */
export function describePlan(brief: Brief): string {
  const waves = planWaves(brief);
  const reason = waves.length > 0 && whyNotActionable(brief);
  const parts = [
    describeWaves(brief, waves),
    reason && `It cannot be shipped, because ${reason}.`,
    brief.waitsFor.length > 0 && `It must wait:\n${describeProblems(brief.waitsFor)}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}

export function describeImported(brief: Brief, notes: readonly string[]): string {
  const written = `Wrote ${brief.folder}/, with ${count(allTasks(brief).length, 'task')}.`;
  return [written, ...notes, `\`hamster plan ${brief.slug}\` draws its waves.`].join('\n');
}

/** What a reader should know before trusting a model's answer or review. */
export function describeDoubts(
  advice: Citations & Partial<Pick<BriefReview, 'missing'>>,
): string[] {
  const { unfounded, missing = [] } = advice;
  return [
    unfounded.length > 0 && `Cited, but not in the project: ${listSome(unfounded, 10)}.`,
    missing.length > 0 && `The review left out: ${missing.join(', ')}.`,
  ].filter((doubt) => doubt !== false);
}
