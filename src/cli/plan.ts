import { Option } from 'commander';
import { REVIEW_KINDS, type ReviewKind } from '../briefs/advice/prompts.ts';
import type { BriefReview } from '../briefs/advice/review-brief.ts';
import { briefSummaryJson } from '../briefs/describe-briefs.ts';
import { wavesJson } from '../briefs/describe-waves.ts';
import { readPlan } from '../briefs/read-plan.ts';
import { planWaves } from '../briefs/waves.ts';
import { pickBrief } from '../operations/plan/pick-brief.ts';
import { describeDoubts, describePlan } from '../operations/reports/briefs.ts';
import { addConsultOptions, adviserFor, type ConsultFlags, openWith } from './consulting.ts';
import { tellUsage } from './remarks.ts';
import type { Subcommand } from './subcommand.ts';
import { terminalDialogue } from './terminal/dialogue.ts';
import { print, printJson, warn } from './terminal/output.ts';

interface PlanFlags extends ConsultFlags {
  review: ReviewKind | 'quick';
}

export const plan: Subcommand = (command) =>
  addConsultOptions(command)
    .description("draw a brief's waves, with the reason for each ordering; it changes nothing")
    .argument('[brief...]', 'its slug, title, UUID or URL')
    .addOption(
      new Option('--review <kind>', "add a model's review: of the idea, or of the engineering")
        .choices([...REVIEW_KINDS, 'quick'])
        .default('quick'),
    )
    .action(drawPlan);

async function drawPlan(words: string[], flags: PlanFlags): Promise<void> {
  const setup = await openWith(flags);
  const plan = readPlan(setup.project.root);
  const brief = await pickBrief(plan, words.join(' '), terminalDialogue);
  if (!flags.json) print(describePlan(brief));

  let review: BriefReview | null = null;
  if (flags.review !== 'quick') {
    const { reviewBrief } = await import('../briefs/advice/review-brief.ts');
    review = await reviewBrief(await adviserFor(setup, flags), plan, brief, flags.review);
  }
  if (flags.json) {
    const waves = wavesJson(planWaves(brief));
    printJson({ brief: briefSummaryJson(brief), waves, waitsFor: brief.waitsFor, review });
  } else if (review) {
    print(`\n${review.text}`);
    describeDoubts(review).forEach(warn);
    tellUsage(review.usage);
  }
}
