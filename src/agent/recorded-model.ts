import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Message, Model, Reply } from '../model/model.ts';

const replySchema = z.object({
  /** What the tool results before this reply must hold, for the reply to be true. */
  after: z.array(z.string()).default([]),
  text: z.string(),
  calls: z
    .array(z.object({ name: z.string(), arguments: z.record(z.string(), z.unknown()) }))
    .default([]),
});

export const recordingSchema = z.object({
  format: z.literal(1),
  task: z.string(),
  replies: z.array(replySchema),
});

export type Recording = z.infer<typeof recordingSchema>;

type RecordedReply = Pick<z.infer<typeof replySchema>, 'text' | 'calls'>;

const NEXT_STEP = 'To work with a real model, run `hamster` in a project of your own.';
const OVER = `These replies are recorded, and the recording has no answer to that. ${NEXT_STEP}`;
const STRAYED = `This run has gone another way than the recording, so it stops here. ${NEXT_STEP}`;

/** Plays replies in order, a word every `pauseMs`. It stops rather than claim what did not happen. */
export function recordedModel({ replies }: Recording, pauseMs: number): Model {
  const remaining = [...replies];

  function next(messages: readonly Message[]): RecordedReply {
    const [reply] = remaining;
    if (!reply) return { text: OVER, calls: [] };
    const results = latestResults(messages);
    if (reply.after.every((text) => results.includes(text))) return remaining.shift() ?? reply;
    remaining.length = 0;
    return { text: STRAYED, calls: [] };
  }

  return {
    id: 'recorded replies',
    contextSize: async () => undefined,
    outputLimit: async () => undefined,
    pricing: async () => 'free',

    async complete({ messages, signal, onEvent }): Promise<Reply> {
      const { text, calls } = next(messages);
      for (const word of text.split(/(?<=\s)/)) {
        if (pauseMs > 0) await sleep(pauseMs, undefined, { signal });
        onEvent({ type: 'text', text: word });
      }
      const toolCalls = calls.map((call, index) => ({
        id: `call_${messages.length}_${index}`,
        name: call.name,
        arguments: JSON.stringify(call.arguments),
      }));
      return { message: { role: 'assistant', text, toolCalls }, cutOff: false };
    },
  };
}

function latestResults(messages: readonly Message[]): string {
  const since = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return since.flatMap(({ role, text }) => (role === 'tool' ? [text] : [])).join('\n');
}
