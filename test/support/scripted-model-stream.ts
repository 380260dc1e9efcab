import type { ServerResponse } from 'node:http';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { ChatRequest, RawStream } from './scripted-model.ts';
import { type IssuedReasoning, promptTokens } from './scripted-model-rules.ts';

export interface Answer {
  text?: string;
  /** String `args` are sent as they are, so they can be broken JSON. */
  calls?: { name: string; args?: object | string; id?: string }[];
  /** Streamed as visible reasoning. */
  reasoning?: string;
  /** Blocks that later requests must send back unedited along with these calls. */
  reasoningDetails?: object[];
  /** The finish reason. By default `tool_calls` or `stop`. */
  finish?: string;
  /** Overrides fields of the usage, such as `cost` (by default 0.001) or `prompt_tokens`. */
  usage?: object;
  /** A wait before the first byte. */
  delayMs?: number;
  /** A wait after each frame. */
  pauseMs?: number;
}

const KEEP_ALIVE = ': OPENROUTER PROCESSING\n\n';

/** One chunk of a stream. */
export function delta(fields: object, finishReason: string | null = null) {
  return { choices: [{ index: 0, delta: fields, finish_reason: finishReason }] };
}

export function answerFrames(
  answer: Answer,
  request: ChatRequest,
  serial: number,
  issued: IssuedReasoning,
) {
  const { text = '', reasoning = '', reasoningDetails = [] } = answer;
  const calls = (answer.calls ?? []).map(({ name, args = {}, id }, index) => ({
    id: id ?? `call_${serial}_${index}`,
    name,
    json: typeof args === 'string' ? args : JSON.stringify(args),
  }));
  if (reasoningDetails.length > 0) {
    for (const { id } of calls) issued.set(id, { model: request.model, details: reasoningDetails });
  }

  const finish = answer.finish ?? (calls.length > 0 ? 'tool_calls' : 'stop');
  const usage = {
    prompt_tokens: promptTokens(request),
    completion_tokens: Math.ceil((text + calls.map((call) => call.json).join('')).length / 4),
    prompt_tokens_details: { cached_tokens: 0 },
    cost: 0.001,
    ...answer.usage,
  };
  const chunks = [
    delta({ role: 'assistant', content: '' }),
    ...pieces(reasoning).map((piece) => delta({ reasoning: piece })),
    ...reasoningDetails.map((block) => delta({ reasoning_details: [block] })),
    ...pieces(text).map((piece) => delta({ content: piece })),
    ...calls.flatMap(({ id, name, json }, index) => [
      delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...pieces(json).map((piece) =>
        delta({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]),
    delta({}, finish),
    { ...delta({}, finish), usage },
  ];
  const envelope = { id: `gen-${serial}`, object: 'chat.completion.chunk', model: request.model };
  return [KEEP_ALIVE, ...chunks.map((chunk) => ({ ...envelope, ...chunk }))];
}

/** Short fragments, but no more than 200 of them, so that a huge answer stays quick. */
export function pieces(text: string) {
  const size = Math.max(12, Math.ceil(text.length / 200));
  return text.match(new RegExp(`.{1,${size}}`, 'gsu')) ?? [];
}

export async function sendFrames(response: ServerResponse, stream: RawStream, pauseMs = 0) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.flushHeaders();
  for (const frame of stream.frames) {
    if (response.destroyed) return;
    const isRaw = typeof frame === 'string' || Buffer.isBuffer(frame);
    response.write(isRaw ? frame : `data: ${JSON.stringify(frame)}\n\n`);
    await (pauseMs ? sleep(pauseMs) : nextTurn());
  }

  const { end = 'done' } = stream;
  if (end === 'done') response.end('data: [DONE]\n\n');
  if (end === 'close') response.end();
  if (end === 'drop') response.socket?.destroySoon();
  while (end === 'keep-alive' && !response.destroyed) {
    response.write(KEEP_ALIVE);
    await sleep(10);
  }
}
