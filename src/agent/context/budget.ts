/** How a context's tokens are divided between the request, the reply and a summary. */

import { outputShare } from '../../model/diagnosis.ts';
import { ModelError } from '../../model/model.ts';
import { count } from '../../platform/wording.ts';

/** Estimates err, so this much of the room is never planned for. */
const MARGIN = 0.08;
/** With less than this for a call and its result, no work can be done. */
const LEAST_WORKING_ROOM = 400;
const MOST_NOTE_TOKENS = 4000;
/** Kept free for the reply of a model whose output limit nobody states. */
const USUAL_RESERVE = 16_384;

export interface ContextLimits {
  size: number;
  /** The model's own, or the setting. */
  maxOutputTokens: number | undefined;
}

export interface ContextBudget {
  /** A request over this is compacted. */
  limit: number;
  /** Dropping old output is enough if it gets a request down to this, so the next step has room. */
  goal: number;
  /** For the results that the model has yet to see. */
  newResults: number;
  /** For those results and the reply that asked for them. */
  newestStep: number;
  /** For the latest messages, which stay as they are. */
  recent: number;
  summary: number;
  earlierRequests: number;
}

export function outputReserve({ size, maxOutputTokens }: ContextLimits): number {
  return Math.min(maxOutputTokens ?? USUAL_RESERVE, outputShare(size));
}

/** Below this, a request is sent as it is. */
export function usualLimit(limits: ContextLimits): number {
  return Math.floor((limits.size - outputReserve(limits)) * (1 - MARGIN));
}

/** All that the context leaves beside a request of `tokens`. */
export function roomBeside(size: number, tokens: number): number {
  return Math.max(Math.floor(size - tokens * (1 + MARGIN)), 1);
}

/**
 * The output limit to send with a request of `tokens`: the model's own, where that fits. In a small
 * context it is the reserve, so that a model that rambles cannot fill it. If the model's is unknown
 * and the context has room, the server is left to apply it.
 */
export function outputRoom(limits: ContextLimits, tokens: number): number | undefined {
  const { size, maxOutputTokens } = limits;
  const left = roomBeside(size, tokens);
  const isSmall = outputShare(size) < USUAL_RESERVE;
  if (isSmall || left < outputShare(size)) return Math.min(outputReserve(limits), left);
  return maxOutputTokens && Math.min(maxOutputTokens, left);
}

/** Shares out what is left beside the `fixed` tokens that always stay. */
export function budgetFor(limits: ContextLimits, fixed: number): ContextBudget {
  const left = limits.size * (1 - MARGIN) - fixed;
  if (left < LEAST_WORKING_ROOM) throw tooLarge(limits.size, fixed);

  // A task that fills most of the context takes its room from the reply as well.
  const free = Math.max(usualLimit(limits) - fixed, left / 2);
  const share = (part: number): number => Math.floor(free * part);
  return {
    limit: fixed + share(1),
    goal: fixed + share(0.7),
    newResults: share(0.5),
    newestStep: share(0.7),
    recent: share(0.25),
    summary: Math.min(share(0.15), MOST_NOTE_TOKENS),
    earlierRequests: Math.min(share(0.1), MOST_NOTE_TOKENS),
  };
}

function tooLarge(size: number, fixed: number): ModelError {
  const need = `The task, the project's rules and the tools take about ${count(fixed, 'token')}`;
  const message = `${need}, which leaves no room to work in a context of ${count(size, 'token')}.`;
  return new ModelError('context-overflow', message, {
    hint: 'Shorten the task or AGENTS.md, or give the model a larger context. The draft is as it was.',
  });
}
