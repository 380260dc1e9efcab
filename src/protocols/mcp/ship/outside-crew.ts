/** A ship's crew made of the client's own agents: each piece of thinking is posted for one to take. */

import { systemPromptFor } from '../../../agent/briefing.ts';
import { CODER, readerRole } from '../../../agent/role.ts';
import { withScratchDraft } from '../../../checks/scratch-draft.ts';
import type { Message, Model } from '../../../model/model.ts';
import { HamsterError } from '../../../platform/errors.ts';
import { headline } from '../../../platform/wording.ts';
import { reviewChanges, UNATTENDED } from '../../../workflows/code-review/review-changes.ts';
import type { Crew, Post, Worker } from '../../../workflows/ship/crew.ts';
import { WORKER_PROMPT } from '../../../workflows/ship/prompts.ts';
import { Seat } from '../seat.ts';
import type { Assignments } from './assignments.ts';
import { type Exchange, WORKERS } from './prompts.ts';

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
      const seat = new Seat({ setup, draft, frontEnd, tools: CODER.tools, staysAside: true });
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
        const seat = new Seat({ setup, draft, frontEnd, tools, staysAside: true });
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
