/** One small, real tool turn, and what it shows of the model. Nothing of the project is sent. */

import { randomBytes, randomInt } from 'node:crypto';
import { connectModel } from '../../agent/connect.ts';
import { addUsage, describeCost, NO_USAGE } from '../../agent/usage.ts';
import type { AuthContext } from '../../auth/auth-context.ts';
import type { AssistantMessage, Message, Model, ToolSchema, Usage } from '../../model/model.ts';
import { asSentence, count, formatNumber, headline } from '../../platform/wording.ts';
import { type Diagnosis, failure, type UnnamedDiagnosis } from './diagnosis.ts';

const TOOL: ToolSchema = {
  name: 'read_code',
  description: 'Gives the code of a locker.',
  parameters: {
    type: 'object',
    properties: { locker: { type: 'string', description: "The locker's name." } },
    required: ['locker'],
  },
};

const SYSTEM = 'This is a test of your connection. Do what you are asked, in few words.';
/** Providers cache no prompt under a size of their own, which can be 4,096 tokens. */
const FILLER = Array.from({ length: 500 }, (_, at) => `Line ${at + 1} only takes up room here.`);
const LEAST_CONTEXT_FOR_FILLER = 16_000;
/** Reasoning counts too, so a reply of one word needs room. */
const MOST_OUTPUT = 4096;

/** A green square, 64 pixels wide. */
const PICTURE =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATElEQVR42u3PQQkAAAgAseufwqhG8C0MVmA1/SYgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgcFlT0gCXrcLQywAAAABJRU5ErkJggg==';

export interface TrialListener {
  signal: AbortSignal;
  /** Is called for each request, and for each wait before a retry. */
  onProgress(text: string): void;
}

export async function tryModel(
  context: AuthContext,
  listener: TrialListener,
): Promise<Diagnosis[]> {
  const failed = (name: string, error: unknown): Diagnosis => {
    listener.signal.throwIfAborted();
    return { name, ...failure(error) };
  };
  let trial: Trial;
  let first: AssistantMessage;
  try {
    trial = await Trial.begin(await connectModel(context), listener);
    const text = `Call ${TOOL.name} for the locker "north", then tell me its code.`;
    first = await trial.send({ role: 'user', text });
  } catch (error) {
    return [failed('model', error)];
  }

  const detail = [`${trial.model.id} answers`, ...trial.notices.splice(0)].join('\n');
  const tools = await checkTools(trial, first).catch((error) => failed('tools', error));
  const images = await checkImages(trial).catch((error) => ({
    ...failed('images', error),
    status: 'unavailable' as const,
  }));
  return [
    { name: 'model', status: 'ok', detail },
    { name: 'tools', ...tools },
    { name: 'images', ...images },
    { name: 'caching', ...checkCaching(trial) },
    {
      name: 'cost',
      ...(await checkCost(trial, listener.signal).catch((it) => failed('cost', it))),
    },
  ];
}

/** A short conversation. A request that fails leaves it as it was. */
class Trial {
  readonly model: Model;
  readonly hasFiller: boolean;
  readonly usages: Usage[] = [];
  readonly notices: string[] = [];
  messages: Message[] = [];
  replies = 0;

  private readonly listener: TrialListener;
  private readonly conversationId = randomBytes(4).toString('hex');

  static async begin(model: Model, listener: TrialListener): Promise<Trial> {
    // If the endpoint cannot be asked, the first request says why.
    const size = await model.contextSize(listener.signal).catch(() => undefined);
    return new Trial(model, listener, (size ?? Infinity) >= LEAST_CONTEXT_FOR_FILLER);
  }

  private constructor(model: Model, listener: TrialListener, hasFiller: boolean) {
    this.model = model;
    this.listener = listener;
    this.hasFiller = hasFiller;
  }

  async send(...added: Message[]): Promise<AssistantMessage> {
    const { signal, onProgress } = this.listener;
    const messages = [...this.messages, ...added];
    onProgress(`Asking the model, request ${this.replies + 1}`);
    const { message } = await this.model.complete({
      system: [SYSTEM, ...(this.hasFiller ? FILLER : [])].join('\n'),
      messages,
      tools: [TOOL],
      conversationId: this.conversationId,
      maxOutputTokens: this.hasFiller ? MOST_OUTPUT : undefined,
      mostAttempts: 2,
      signal,
      onEvent: (event) => {
        if (event.type === 'usage') this.usages.push(event.usage);
        if (event.type === 'notice') this.notices.push(event.text);
        if (event.type !== 'retry') return;
        onProgress(`${asSentence(event.reason)} Retrying in ${Math.ceil(event.delayMs / 1000)} s.`);
      },
    });
    this.replies += 1;
    this.messages = [...messages, message];
    return message;
  }
}

async function checkTools(
  trial: Trial,
  { toolCalls }: AssistantMessage,
): Promise<UnnamedDiagnosis> {
  const fix = 'Choose a model that can call tools. Hamster cannot work without them.';
  if (!toolCalls.some(({ name, defect }) => name === TOOL.name && !defect)) {
    const detail = toolCalls.length > 0 ? 'Its call could not be used.' : 'It called no tool.';
    return { status: 'failed', detail, fix };
  }
  const code = String(randomInt(100_000, 1_000_000));
  const results = toolCalls.map(({ id }): Message => ({ role: 'tool', callId: id, text: code }));
  const { text } = await trial.send(...results);
  if (text.replace(/\D/g, '').includes(code)) {
    return { status: 'ok', detail: 'it called one, and used the result' };
  }
  return {
    status: 'warning',
    detail: 'It called one, but its answer did not use the result.',
    fix,
  };
}

async function checkImages(trial: Trial): Promise<UnnamedDiagnosis> {
  // A call with no result would be refused, and that is no fault of the image.
  const last = trial.messages.at(-1);
  if (last?.role === 'assistant' && (last.toolCalls.length > 0 || !last.text)) trial.messages = [];
  trial.notices.length = 0;
  const text = 'What colour is this picture? Answer with one word, and call no tool.';
  const reply = await trial.send({ role: 'user', text, images: [PICTURE] });
  const refusal = trial.notices.find((notice) => /image/i.test(notice));
  if (refusal) return { status: 'unavailable', detail: refusal };
  if (/green/i.test(reply.text)) return { status: 'ok', detail: "it named a picture's colour" };
  const detail = `It took a green picture, but answered "${headline(reply.text, 60)}".`;
  return { status: 'warning', detail };
}

function checkCaching({ usages, replies, hasFiller }: Trial): UnnamedDiagnosis {
  const { cachedTokens, promptTokens } = usages.reduce(addUsage, NO_USAGE);
  if (cachedTokens > 0) {
    const detail = `${formatNumber(cachedTokens)} of ${count(promptTokens, 'token')} came from the cache`;
    return { status: 'ok', detail };
  }
  const detail =
    hasFiller && replies > 1
      ? `No cached tokens were reported in ${count(replies, 'request')} with the same start.`
      : 'No cached tokens were reported, but this trial was too short to tell.';
  return { status: 'unavailable', detail };
}

async function checkCost(
  { model, usages, replies }: Trial,
  signal: AbortSignal,
): Promise<UnnamedDiagnosis> {
  const total = usages.reduce(addUsage, NO_USAGE);
  const isCounted = usages.filter(({ cost }) => cost !== undefined).length >= replies;
  if (!total.cost && (await model.pricing(signal)) === 'free') {
    return { status: 'ok', detail: 'free, as the model runs on this machine' };
  }
  if (isCounted) {
    const source = total.isEstimate ? 'from its price' : 'as the endpoint reports';
    return { status: 'ok', detail: `${describeCost(total)} for this trial, ${source}` };
  }
  return {
    status: 'warning',
    detail: 'It is not known, so a run with a cost limit will refuse or stop.',
    fix: 'Set `price.input` and `price.output`, in US dollars for a million tokens.',
  };
}
