/** One run of `hamster ship`, with an outside agent as its front end. */

import { connectIfAble } from '../../../agent/connect.ts';
import type { Dialogue } from '../../../operations/dialogue.ts';
import { describeReport } from '../../../operations/reports/ship.ts';
import type { ShipRequest } from '../../../operations/ship/request.ts';
import { shipCommand } from '../../../operations/ship/ship-command.ts';
import { UsageError } from '../../../platform/errors.ts';
import type { Board } from '../../../workflows/ship/board.ts';
import { nextBoard } from '../../../workflows/ship/board.ts';
import type { Report } from '../../../workflows/ship/events.ts';
import type { Visit } from '../visit.ts';
import type { Assignments } from './assignments.ts';
import { outsideCrew } from './outside-crew.ts';

export interface ShipWish extends Pick<ShipRequest, 'jobs' | 'uncommitted'> {
  brief?: string | undefined;
  resume?: boolean | undefined;
  /** Whose model does the thinking. By default Hamster's, if it has one. */
  crew?: 'client' | 'hamster' | undefined;
}

export interface Voyage {
  crew: ShipWish['crew'];
  board: Board;
  /** What has happened since the last status. */
  news: string[];
  stopper: AbortController;
  /** Never rejects. */
  ended?: Promise<void>;
  end?: { state: Report['outcome'] | 'error'; report: string };
}

interface Harbour {
  visit: Visit;
  assignments: Assignments;
  /** Called once nothing stands in the way, and the work begins. */
  onStart(): void;
}

/** Keeps `voyage` up to date until the ship ends. */
export async function sail(voyage: Voyage, wish: ShipWish, harbour: Harbour): Promise<void> {
  const { visit, assignments, onStart } = harbour;
  const { brief = '', resume: resumes = false, jobs, uncommitted } = wish;
  const { checks, allowOldFailures } = visit.leave;
  const setup = await visit.setup();
  voyage.crew ??= (await connectIfAble(setup)) ? 'hamster' : 'client';

  // This yes is the call itself. It answers no permission question, and nothing is pushed.
  const consent = { yes: true, pr: false, checks, allowOldFailures };
  const request = { brief, resumes, jobs, uncommitted, ...consent };
  let hasReported = false;
  const report = await shipCommand(setup, request, {
    dialogue: withNobody(voyage, (text) => hasReported || voyage.news.push(text)),
    ask: visit.frontEnd.ask,
    isAttended: false,
    crew: voyage.crew === 'client' ? outsideCrew(assignments) : undefined,
    onEvent(event) {
      voyage.board = nextBoard(voyage.board, event);
      hasReported = event.type === 'report';
      if (event.type === 'start') onStart();
    },
  });
  if (!report) throw new UsageError('Nothing was shipped.');
  voyage.end = { state: report.outcome, report: describeReport(report) };
}

/** It claims a screen, because the status has the board, and the news need not retell each step. */
function withNobody({ stopper }: Voyage, say: Dialogue['say']): Dialogue {
  const nobody = async (): Promise<undefined> => undefined;
  return { say, showLive() {}, ask: nobody, choose: nobody, signal: stopper.signal };
}
