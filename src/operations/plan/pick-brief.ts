import type { Brief, Plan } from '../../briefs/brief.ts';
import { isActionable, whyNotActionable } from '../../briefs/brief.ts';
import { chooseBrief } from '../../briefs/choose-brief.ts';
import { describeProblems, refuseProblems } from '../../briefs/problems.ts';
import { HamsterError, UsageError } from '../../platform/errors.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';
import type { Dialogue } from '../dialogue.ts';

export const NO_BRIEFS = 'This project has no briefs yet.';
export const FIRST_BRIEF =
  '`hamster brief new "<idea>"` writes one, and `hamster brief import` converts a task list.';

/** The brief that `typed` names, or that the user picks. It is never one with a problem. */
export async function pickBrief(
  plan: Plan,
  typed: string | undefined,
  dialogue: Dialogue,
  offered: readonly Brief[] = plan.briefs,
): Promise<Brief> {
  if (plan.briefs.length === 0) {
    refuseProblems(plan.problems);
    throw new HamsterError(NO_BRIEFS, { hint: FIRST_BRIEF });
  }
  const name = typed?.trim();
  const brief = await (name ? findNamed(plan, name, dialogue) : askWhich(offered, dialogue));
  refuseProblems([...plan.problems, ...brief.problems]);
  return brief;
}

/** The same for work that is to begin: the brief is actionable, and waits for no other. */
export async function pickActionableBrief(
  plan: Plan,
  typed: string | undefined,
  dialogue: Dialogue,
): Promise<Brief> {
  const offered = plan.briefs.filter((brief) => isActionable(brief) || brief.problems.length > 0);
  const brief = await pickBrief(plan, typed, dialogue, offered);
  const reason = whyNotActionable(brief);
  if (reason) {
    throw new HamsterError(`The brief ${brief.slug} has nothing to ship: ${reason}.`, {
      hint: `It needs an open task, and the status refining, aligned or delivering in ${brief.path}.`,
    });
  }
  if (brief.waitsFor.length === 0) return brief;
  throw new HamsterError(describeProblems(brief.waitsFor), { hint: 'Ship that brief first.' });
}

function findNamed({ briefs }: Plan, name: string, dialogue: Dialogue): Promise<Brief> | Brief {
  const choice = chooseBrief(briefs, name);
  const quoted = `"${headline(name)}"`;
  switch (choice.kind) {
    case 'one':
      return choice.brief;
    case 'unsure':
      return askWhich(choice.candidates, dialogue, `${quoted} does not name just one brief. `);
    case 'none':
      throw new UsageError(`No brief matches ${quoted}.`, '`hamster brief list` shows them all.');
  }
}

async function askWhich(briefs: readonly Brief[], dialogue: Dialogue, why = ''): Promise<Brief> {
  if (briefs.length === 0) {
    throw new HamsterError('No brief is ready to ship.', {
      hint: '`hamster brief list` shows their statuses and tasks.',
    });
  }
  const options = briefs.map((brief) => ({ label: labelOf(brief, briefs), value: brief }));
  const picked = await dialogue.choose(`${why}Which brief?`, options);
  if (picked) return picked;
  const list = options.map(({ label }) => `  ${label}`).join('\n');
  throw new UsageError(`${why}No brief was chosen from:\n${list}`, 'Name one by its slug.');
}

function labelOf(brief: Brief, briefs: readonly Brief[]): string {
  const hasTwin = briefs.some((other) => other !== brief && other.slug === brief.slug);
  return printableLine(`${hasTwin ? brief.folder : brief.slug}  ${headline(brief.title)}`);
}
