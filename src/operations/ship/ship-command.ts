/** `ship` and `resume` for any front end: readiness, the brief, one question, the run, the offer. */

import type { Brief, Plan } from '../../briefs/brief.ts';
import { refuseProblems } from '../../briefs/problems.ts';
import { readPlan } from '../../briefs/read-plan.ts';
import { MAX_JOBS } from '../../config/sections/ship.ts';
import { HamsterError, UsageError } from '../../platform/errors.ts';
import type { Report } from '../../workflows/ship/events.ts';
import { findBegun } from '../../workflows/ship/find-begun.ts';
import { connectCrew } from '../../workflows/ship/model-crew.ts';
import { prepareShip } from '../../workflows/ship/prepare.ts';
import { shipBrief } from '../../workflows/ship/ship.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Dialogue } from '../dialogue.ts';
import { pickActionableBrief, pickBrief } from '../plan/pick-brief.ts';
import { requireReadiness } from '../plan/readiness.ts';
import { describeReport, shipEventJson } from '../reports/ship.ts';
import { confirmShip } from './confirm.ts';
import { offerPullRequest } from './offer-pull-request.ts';
import type { ShipFrontEnd, ShipRequest } from './request.ts';
import { watchShip } from './watch.ts';

/** Undefined if the user backs out. */
export async function shipCommand(
  given: Setup,
  request: ShipRequest,
  frontEnd: ShipFrontEnd,
): Promise<Report | undefined> {
  const { dialogue, printJson } = frontEnd;
  const { resumes } = request;
  const setup = withFlags(given, request);
  const key = frontEnd.crew ? [] : (['key'] as const);
  for (const { name, detail } of await requireReadiness(setup, ['git', ...key, 'jail', 'checks'])) {
    if (name !== 'jail' || !frontEnd.hasToldIsolation) dialogue.say(detail);
  }
  const crew = frontEnd.crew ?? (await connectCrew(setup, undefined, dialogue.signal));
  const plan = readPlan(setup.project.root);
  const brief = await (resumes
    ? pickBegun(setup, plan, request.brief, dialogue)
    : pickActionableBrief(plan, request.brief, dialogue));
  const order = { setup, plan, brief, resumes };
  const prospect = await prepareShip(order);

  // A branch shows that its ship was confirmed. Without one, a resume is a ship like any other.
  if (prospect.begun) dialogue.say(`Resuming ${brief.slug} on ${prospect.branchName}.`);
  else await pickActionableBrief(plan, brief.folder, dialogue);
  const uncommitted = prospect.begun ? 'none' : await confirmShip(prospect, request, frontEnd);
  if (!uncommitted) return void dialogue.say('Nothing was shipped.');

  const watcher = watchShip(dialogue, frontEnd.ask);
  const report = await shipBrief({
    ...order,
    crew,
    uncommitted,
    runsChecks: request.checks,
    allowOldFailures: request.allowOldFailures ?? false,
    signal: dialogue.signal,
    ask: printJson ? frontEnd.ask : watcher.ask,
    emit(event) {
      frontEnd.onEvent?.(event);
      if (printJson) printJson(shipEventJson(event));
      else watcher.emit(event);
    },
  }).finally(watcher.close);
  if (!printJson) dialogue.say(`\n${describeReport(report)}`);
  await offerPullRequest(setup.project.root, report, request, frontEnd);
  return report;
}

function withFlags(setup: Setup, request: ShipRequest): Setup {
  const { settings } = setup;
  const { ship } = settings;
  const { jobs = ship.jobs, maxSteps = settings.maxSteps, maxCost = settings.maxCost } = request;
  const { model: workerModel = ship.workerModel, reviewerModel = ship.reviewerModel } = request;
  if (jobs > MAX_JOBS)
    throw new UsageError(`${jobs} jobs are too many.`, `The most is ${MAX_JOBS}.`);
  const { effort = settings.effort } = request;
  const chosen = { maxSteps, maxCost, effort, ship: { ...ship, jobs, workerModel, reviewerModel } };
  return { ...setup, settings: { ...settings, ...chosen } };
}

async function pickBegun(
  { project }: Setup,
  plan: Plan,
  typed: string,
  dialogue: Dialogue,
): Promise<Brief> {
  const begun = typed.trim() === '' ? findBegun(project, plan) : undefined;
  if (begun?.length === 0) {
    throw new HamsterError('There is no ship to resume.', { hint: '`hamster ship` starts one.' });
  }
  const name = begun?.length === 1 ? begun[0]?.folder : typed;
  const brief = await pickBrief(plan, name, dialogue, begun);
  refuseProblems(brief.waitsFor);
  return brief;
}
