/** One delivery's work on a snapshot on this disk: boot, ship, and hand back each commit. */

import { connectModel } from '../../agent/connect.ts';
import { maskModel } from '../../agent/masked-model.ts';
import type { Brief } from '../../briefs/brief.ts';
import { HamsterError } from '../../platform/errors.ts';
import { Queue } from '../../platform/queue.ts';
import { listSome } from '../../platform/wording.ts';
import type { Ask } from '../../tools/permission/question.ts';
import type { Report, ShipEvent } from '../../workflows/ship/events.ts';
import { connectCrew } from '../../workflows/ship/model-crew.ts';
import { beginInNewRepository } from '../../workflows/ship/prepare.ts';
import { withDone } from '../../workflows/ship/schedule.ts';
import { shipBrief } from '../../workflows/ship/ship.ts';
import type { DeliveryRequest } from '../backend.ts';
import { obstacleTo } from '../repos/plans.ts';
import { maskOf } from '../variables/masking.ts';
import { type Booted, boot } from './boot.ts';
import type { SnapshotSite } from './build.ts';
import { type Consignment, HandBack } from './hand-back.ts';

export async function shipFromSnapshot(
  site: SnapshotSite,
  request: Consignment,
  connect: typeof connectModel = connectModel,
): Promise<Report> {
  const { options } = request;
  const booted = await boot(site, request);
  const { setup, frozen, plan, start, isolation } = booted;
  for (const text of isolation.notes) request.emit({ type: 'notice', text, time: Date.now() });
  const brief = findBrief(booted, request);
  const mask = maskOf(request.variables);
  const crew = await connectCrew(setup, async (...wanted) =>
    maskModel(await connect(...wanted), () => mask),
  );

  const prospect = await beginInNewRepository(setup.project, brief, start);
  const relay = relayEvents(new HandBack(setup.project.root, request, start), request);
  const report = await shipBrief({
    setup,
    plan,
    brief,
    frozen,
    prospect,
    crew,
    resumes: true,
    uncommitted: 'none',
    runsChecks: options.checks,
    allowOldFailures: options.allowOldFailures,
    variables: request.variables,
    takeUnlanded: relay.keep,
    signal: AbortSignal.any([request.signal, relay.failure]),
    ask: answer({ isOpen: options.network || !isolation.isJail }),
    emit: relay.emit,
  }).finally(relay.drain);
  return relay.translate(report);
}

function findBrief({ plan }: Booted, { brief: { folder }, done }: DeliveryRequest): Brief {
  const brief = plan.briefs.find((each) => each.folder === folder);
  const obstacle = brief ? obstacleTo(brief, plan) : 'it is no longer there';
  if (brief && !obstacle) return withDone(brief, new Set(done));
  throw new HamsterError(`The brief in ${folder} cannot be delivered: ${obstacle}.`);
}

/** In a jail, all that is ever asked for is a way out of it. With none, every command is. */
function answer({ isOpen }: { isOpen: boolean }): Ask {
  return async ({ needsPerson }) => {
    if (isOpen && !needsPerson) return { approval: 'once' };
    const way = needsPerson ? '' : ' Delivering with --network would allow it.';
    return { approval: 'no', reason: `a delivery has nobody to ask.${way}` };
  };
}

/** Drafts end with the sandbox, so nothing may point to one. */
function withoutDraft(note: string): string {
  return note.replace(/, and kept in draft \w+/, '');
}

interface Relay {
  emit(event: ShipEvent): void;
  keep(task: string, commit: string): Promise<void>;
  /** Aborts if a commit cannot be handed back. `drain` then rejects. */
  failure: AbortSignal;
  drain(): Promise<void>;
  translate(report: Report): Report;
}

/** A commit is announced only once it is in the mirror, so none that was seen can be lost. */
function relayEvents(handBack: HandBack, { emit }: DeliveryRequest): Relay {
  const queue = new Queue();
  const failure = new AbortController();
  const notes: string[] = [];
  const translate = (report: Report): Report => ({
    ...report,
    tip: handBack.counterpartOf(report.tip),
    commits: report.commits.map((each) => ({ ...each, id: handBack.counterpartOf(each.id) })),
    blocked: report.blocked.map(({ draft: _, ...task }) => task),
    notes: [...report.notes.map(withoutDraft), ...notes],
  });
  const pass = async (event: ShipEvent): Promise<void> => {
    if (event.type === 'report') return emit({ ...event, report: translate(event.report) });
    if (event.type === 'notice') return emit({ ...event, text: withoutDraft(event.text) });
    if (event.type !== 'commit') return emit(event);
    const strays = await handBack.upTo(event.id);
    if (strays.length > 0) notes.push(`In none of the repos, so left out: ${listSome(strays)}.`);
    emit({ ...event, id: handBack.counterpartOf(event.id) });
  };
  return {
    emit: (event) => void queue.add(() => pass(event)).catch((error) => failure.abort(error)),
    keep: (task, commit) => queue.add(() => handBack.keep(task, commit)),
    failure: failure.signal,
    drain: () => queue.add(() => failure.signal.throwIfAborted()),
    translate,
  };
}
