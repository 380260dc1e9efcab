import { REVIEW_KINDS } from '../briefs/advice/prompts.ts';
import { adviserIn, tellCost } from './adviser.ts';
import { oneOf } from './arguments.ts';
import { TEXT, withOptions } from './options.ts';
import type { SlashCommand } from './slash-command.ts';

export const plan: SlashCommand = {
  name: 'plan',
  usage: '[brief] [--review ceo|eng|quick]',
  summary: "draw a brief's waves, and have a model review it",
  async run(argument, host) {
    const { values, positionals } = withOptions(plan, argument, { review: TEXT });
    const kind = oneOf(values.review ?? 'quick', [...REVIEW_KINDS, 'quick'], '--review');
    const { readPlanWith } = await import('../briefs/read-plan.ts');
    const { pickBrief } = await import('../operations/plan/pick-brief.ts');
    const { describeDoubts, describePlan } = await import('../operations/reports/briefs.ts');

    const { session, dialogue } = host;
    const { project, changes } = session.workspace.draft;
    const whole = readPlanWith(project, changes);
    const brief = await pickBrief(whole, positionals.join(' '), dialogue);
    dialogue.say(describePlan(brief));
    if (kind === 'quick') return;

    const { reviewBrief } = await import('../briefs/advice/review-brief.ts');
    const review = await reviewBrief(await adviserIn(host), whole, brief, kind);
    for (const doubt of describeDoubts(review)) dialogue.say(doubt);
    tellCost(host, review.usage);
  },
};
