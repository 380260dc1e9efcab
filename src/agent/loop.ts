import type { ModelEvent, Reply } from '../model/model.ts';
import { limitReached } from './allowance.ts';
import type { Ending } from './events.ts';
import { FollowThrough } from './follow-through.ts';
import { CONTINUE } from './prompts.ts';
import { runCalls } from './run-calls.ts';
import type { Turn } from './turn.ts';
import { recordUsage } from './usage.ts';

const MAX_CUT_OFFS = 3;

/** The agent loop: ask the model, run its calls, and go round until it answers or must stop. */
export async function runLoop(turn: Turn): Promise<Ending> {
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
      turn.tally.cutOffs += 1;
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
  tally.steps += 1;
  const reply = await context.complete(turn, (event) => onModelEvent(turn, event));

  const { text, toolCalls } = reply.message;
  // Providers reject a history that holds an empty reply.
  if (text.trim() !== '' || toolCalls.length > 0) conversation.addMessage(reply.message);
  if (text.trim() !== '') tally.answer = text;
  turn.emit({ type: 'message', text });
  return reply;
}

function onModelEvent(turn: Turn, event: ModelEvent): void {
  const { tally, limits, emit } = turn;
  if (event.type !== 'usage') {
    emit(event);
    return;
  }
  if (limits.maxCost !== undefined && event.usage.cost === undefined && tally.steps === 1) {
    emit({ type: 'notice', text: 'This endpoint reports no cost, so the cost limit cannot hold.' });
  }
  recordUsage(turn, event.usage);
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
