/** One run of `hamster ship`, with an outside agent as its front end. */

import { systemPromptFor } from '../../agent/briefing.ts';
import { connectIfAble } from '../../agent/connect.ts';
import { CODER, readerRole } from '../../agent/role.ts';
import { withScratchDraft } from '../../checks/scratch-draft.ts';
import type { Message, Model } from '../../model/model.ts';
import type { Dialogue } from '../../operations/dialogue.ts';
import { describeReport } from '../../operations/reports/ship.ts';
import type { ShipRequest } from '../../operations/ship/request.ts';
import { shipCommand } from '../../operations/ship/ship-command.ts';
import { HamsterError, UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import { reviewChanges, UNATTENDED } from '../../workflows/code-review/review-changes.ts';
import type { Board } from '../../workflows/ship/board.ts';
import { nextBoard } from '../../workflows/ship/board.ts';
import type { Crew, Post, Worker } from '../../workflows/ship/crew.ts';
import type { Report } from '../../workflows/ship/events.ts';
import { WORKER_PROMPT } from '../../workflows/ship/prompts.ts';
import type { Assignments, Exchange } from './assignments.ts';
import { WORKERS } from './assignments.ts';
import { ServedDraft } from './served-draft.ts';
import type { ServedProject } from './served-project.ts';

export interface StartShipArguments extends Pick<ShipRequest, 'jobs' | 'uncommitted'> {
  brief?: string | undefined;
  resume?: boolean | undefined;
  /** Whose model does the thinking. By default Hamster's, if it has one. */
  crew?: 'client' | 'hamster' | undefined;
}

export interface ServedShip {
  crew: StartShipArguments['crew'];
  board: Board;
  /** What has happened since the last status. */
  news: string[];
  stopper: AbortController;
  /** Never rejects. */
  ended?: Promise<void>;
  end?: { state: Report['outcome'] | 'error'; report: string };
}

interface ServedShipContext {
  visit: ServedProject;
  assignments: Assignments;
  /** Called once nothing stands in the way, and the work begins. */
  onStart(): void;
}

/** Keeps `voyage` up to date until the ship ends. */
export async function runServedShip(
  voyage: ServedShip,
  wish: StartShipArguments,
  harbour: ServedShipContext,
): Promise<void> {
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
    dialogue: unattendedDialogue(voyage, (text) => hasReported || voyage.news.push(text)),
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
function unattendedDialogue({ stopper }: ServedShip, say: Dialogue['say']): Dialogue {
  const nobody = async (): Promise<undefined> => undefined;
  return { say, showLive() {}, ask: nobody, choose: nobody, signal: stopper.signal };
}

/* HEADER-OF-JOINED-FILE A ship's crew made of the client's own agents: each piece of thinking is posted for one to take. */

/** In tokens. It only sets the size of a review's parts, and no client has less. */
const ASSUMED_CONTEXT = 100_000;

export function outsideCrew(assignments: Assignments): Crew {
  return {
    hire: (post) => workerAt(post, assignments),
    review: (request) => reviewChanges({ ...request, model: reviewerFor(request, assignments) }),
    whySpent: () => undefined,
  };
}

function workerAt(post: Post, assignments: Assignments): Worker {
  const { name, role, briefing, setup, draft, frontEnd } = post;
  const earlier: Exchange[] = [];
  return {
    async work({ kind, text: request }, signal) {
      // A seat of its own, since whoever takes this one may not have read what the last one did.
      const seat = new ServedDraft({
        setup,
        draft,
        frontEnd,
        tools: CODER.tools,
        staysAside: true,
      });
      const worker = { ...CODER, prompt: `${WORKER_PROMPT}\n\n${briefing}` };
      const prompt = systemPromptFor(seat.workspace, worker);
      const posting = { kind, name, worker: WORKERS[role], prompt, earlier, request, seat };
      const handback = await assignments.post(posting, signal).finally(() => seat.close());
      if (!handback) return { reason: 'cancelled', answer: '' };

      const { answer, gaveUp } = handback;
      earlier.push({ request, answer });
      if (!gaveUp) return { reason: 'done', answer };
      return { reason: 'stuck', message: `Its worker gave up: ${headline(answer, 500)}`, answer };
    },
    close: async () => {},
  };
}

/**
 * An outside reviewer, as a model whose every reply is final. So its findings are asked for, read
 * and checked against the files by the same code as those of Hamster's own.
 */
function reviewerFor(review: Parameters<Crew['review']>[0], assignments: Assignments): Model {
  const { setup, frontEnd = UNATTENDED } = review;
  const about = { kind: 'review', name: 'The last wave', worker: WORKERS.reviewer } as const;
  return {
    id: 'outside',
    contextSize: async () => ASSUMED_CONTEXT,
    outputLimit: async () => undefined,
    pricing: async () => 'free',
    complete: ({ system: prompt, messages, signal }) =>
      withScratchDraft(setup.project, review.draft.changes, async (draft) => {
        const { tools } = readerRole(prompt);
        const seat = new ServedDraft({ setup, draft, frontEnd, tools, staysAside: true });
        const posting = { ...about, prompt, ...exchangesOf(messages), seat };
        const handback = await assignments.post(posting, signal).finally(() => seat.close());
        if (!handback) throw signal.reason;
        const { answer: text, gaveUp } = handback;
        if (gaveUp) throw new HamsterError(`Its reviewer gave up: ${headline(text, 500)}`);
        return { message: { role: 'assistant', text, toolCalls: [] }, cutOff: false };
      }),
  };
}

function exchangesOf(messages: readonly Message[]): { earlier: Exchange[]; request: string } {
  const earlier = messages.flatMap(({ role, text }, index) =>
    role === 'assistant' ? [{ request: messages[index - 1]?.text ?? '', answer: text }] : [],
  );
  return { earlier, request: messages.at(-1)?.text ?? '' };
}
