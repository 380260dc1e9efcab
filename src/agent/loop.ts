import type { Reply, Usage } from '../model/model.ts';
import type { Ending } from './events.ts';
import { FollowThrough } from './follow-through.ts';
import { CostLimitError, checkBeforeRetry, limitReached, needsCosts } from './limits.ts';
import { CONTINUE } from './prompts.ts';
import { runCalls } from './run-calls.ts';
import type { Turn } from './turn.ts';
import { recordUsage } from './usage.ts';

const MAX_CUT_OFFS = 3;

/** The agent loop: ask the model, run its calls, and go round until it answers or must stop. */
export function runLoop(turn: Turn): Promise<Ending> {
  return goRound(turn).catch((error) => {
    if (error instanceof CostLimitError) return error.reached;
    throw error;
  });
}

async function goRound(turn: Turn): Promise<Ending> {
  const followThrough = new FollowThrough(turn);
  // A reply that was cut off is judged together with its continuation.
  let said = '';
  for (;;) {
    turn.signal.throwIfAborted();
    const ending = mustStop(turn);
    if (ending) return ending;

    passOnSteering(turn);
    const { message, cutOff } = await askModel(turn);
    said += message.text;
    if (cutOff && message.toolCalls.length === 0) {
      turn.conversation.addMessage({ role: 'user', text: CONTINUE });
      continue;
    }

    followThrough.showProgress(said);
    if (message.toolCalls.length > 0) {
      followThrough.noteCalls();
      await runCalls(turn, message.toolCalls);
    } else {
      const ending = followThrough.judge(said);
      if (ending && (ending.reason !== 'done' || !passOnSteering(turn))) return ending;
    }
    said = '';
  }
}

async function askModel(turn: Turn): Promise<Reply> {
  const { context, conversation, tally } = turn;
  const needsCost = await needsCosts(turn.limits, turn.model, turn.signal);
  tally.steps += 1;
  let last: Usage | undefined;
  const reply = await context.complete(turn, (event) => {
    if (event.type === 'retry') checkBeforeRetry(turn.limits, tally);
    if (event.type !== 'usage') return turn.emit(event);
    last = event.usage;
    recordUsage(turn, last);
  });
  if (needsCost && last?.cost === undefined) tally.hasUnknownCost = true;

  if (reply.cutOff) tally.cutOffs += 1;

  const { text, toolCalls } = reply.message;
  // Providers reject a history that holds an empty reply.
  if (text.trim() !== '' || toolCalls.length > 0) conversation.addMessage(reply.message);
  if (text.trim() !== '') tally.answer = text;
  turn.emit({ type: 'message', text });
  return reply;
}

function passOnSteering({ takeSteering, conversation, emit }: Turn): boolean {
  const messages = takeSteering();
  for (const text of messages) {
    conversation.addMessage({ role: 'user', text }, text);
    emit({ type: 'steered', text });
  }
  return messages.length > 0;
}

function mustStop({ tally, limits, watch }: Turn): Ending | undefined {
  if (watch.reason) return { reason: 'stuck', message: watch.reason };
  if (tally.cutOffs >= MAX_CUT_OFFS) {
    return { reason: 'stuck', message: 'The model keeps running into its output limit.' };
  }
  return limitReached(limits, tally);
}
