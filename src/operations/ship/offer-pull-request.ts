import { HamsterError } from '../../platform/errors.ts';
import type { Report } from '../../workflows/ship/events.ts';
import { findDestination, publish } from '../../workflows/ship/git/pull-request.ts';
import { askYesOrNo } from '../dialogue.ts';
import { describePullRequest } from '../reports/ship.ts';
import type { ShipFrontEnd, ShipRequest } from './request.ts';

/** Nothing is pushed without `--pr` or a yes to this very question. `--yes` is neither. */
export async function offerPullRequest(
  root: string,
  report: Report,
  { pr, yes }: ShipRequest,
  { dialogue, isAttended, printJson }: ShipFrontEnd,
): Promise<void> {
  const isEnded = report.outcome === 'shipped' || report.outcome === 'blocked';
  if (pr === false || !isEnded || report.done.length === 0 || report.commits.length === 0) return;
  const destination = await findDestination(root);
  if (!destination) {
    if (!pr) return;
    throw new HamsterError('This repository has no remote to push to.', {
      hint: `Add one with \`git remote add\`, then run \`hamster resume ${report.brief.slug} --pr\`.`,
    });
  }

  const { remote, base = 'its default branch' } = destination;
  const question = `Push ${report.branch} to ${remote}, and open a pull request against ${base}?`;
  if (!pr && !(isAttended && !yes && (await askYesOrNo(dialogue, question)))) {
    dialogue.say(
      `Nothing was pushed. \`hamster resume ${report.brief.slug} --pr\` opens a pull request.`,
    );
    return;
  }
  const opened = await publish(root, report, destination);
  if (printJson) printJson({ type: 'pull-request', ...opened, time: Date.now() });
  else dialogue.say(describePullRequest(opened));
}
