/** Chat completions, which OpenRouter, most other providers and every local server speak. */

import { OpenAI } from 'openai/client';
import type {
  ChatCompletionCreateParamsStreaming as Body,
  ChatCompletionMessageParam as WireMessage,
} from 'openai/resources/chat/completions';
import * as z from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import type { Quirks } from '../config/providers.ts';
import { mergeFields, piecesOf } from './attachments.ts';
import { speaksOpenRouter } from './endpoint.ts';
import type { AssistantMessage, Fields, Message, ModelRequest, UserMessage } from './model.ts';
import type { Tokens } from './prices.ts';
import { addFragment, type RawCall } from './tool-calls.ts';
import {
  amount,
  asJson,
  type ClientOptions,
  costFields,
  parseEvent,
  type RawPart,
  type ReplyProgress,
  type ReplyReader,
  type RequestTarget,
  reportedCost,
  withoutClientVariables,
} from './wire-format.ts';

const PATH = '/chat/completions';
const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

const { homepage } = manifest as { homepage?: string };

const ATTRIBUTION = {
  ...(homepage && { 'HTTP-Referer': homepage }),
  'X-OpenRouter-Title': 'Hamster',
  'X-OpenRouter-Categories': 'cli-agent',
};

export function post(
  request: ModelRequest,
  target: RequestTarget,
  options: ClientOptions,
): Promise<Response> {
  const client = withoutClientVariables(() => new OpenAI(options));
  const { endpoint, modelId, settings } = target;
  const body = buildBody(request, target);
  if (!speaksOpenRouter(endpoint, modelId, settings.dialect)) {
    return client.post(PATH, asJson(body)).asResponse();
  }

  const routing = {
    session_id: request.conversationId.slice(0, 256),
    // Otherwise a small model silently loses the middle of a long prompt.
    plugins: [{ id: 'context-compression', enabled: false }],
    ...(!settings.allowDataCollection && { provider: { data_collection: 'deny' } }),
  };
  const routed = { ...withCaching(body), ...routing };
  return client.post(PATH, asJson(routed, ATTRIBUTION)).asResponse();
}

function buildBody({ system, messages, tools }: ModelRequest, target: RequestTarget): Body {
  const { modelId, quirks, maxOutputTokens } = target;
  const functions = tools.map(({ name, description, parameters }) => ({
    type: 'function' as const,
    function: { name, description, parameters },
  }));
  return {
    model: modelId,
    messages: [
      { role: 'system', content: system },
      ...messages.map((message) => encodeMessage(message, quirks)),
    ],
    ...(functions.length > 0 && { tools: functions }),
    [quirks.outputLimitField ?? 'max_tokens']: maxOutputTokens,
    ...effortFields(target),
    stream: true,
    ...(!quirks.refusesStreamOptions && { stream_options: { include_usage: true } }),
  };
}

function effortFields({ effort, quirks, endpoint, settings }: RequestTarget): Fields {
  if (effort === undefined) return {};
  if (effort === 'none' && quirks.hasThinkingSwitch) return { thinking: { type: 'disabled' } };
  const isOpenRouter = endpoint.place === 'openrouter' && settings.dialect !== 'plain';
  return isOpenRouter ? { reasoning: { effort } } : { reasoning_effort: effort };
}

/** Claude and Qwen cache only when asked. The others do it by themselves. */
function withCaching(body: Body): Body {
  if (/^~?anthropic\//i.test(body.model)) return { ...body, ...CACHE_MARK };
  if (!/^~?qwen\//i.test(body.model)) return body;

  const last = body.messages.findLastIndex(({ content }) => typeof content === 'string');
  const messages = body.messages.map((message, position) => {
    if (position !== 0 && position !== last) return message;
    const content = [{ type: 'text', text: message.content, ...CACHE_MARK }];
    return { ...message, content } as WireMessage;
  });
  return { ...body, messages };
}

function encodeMessage(message: Message, quirks: Quirks): WireMessage {
  switch (message.role) {
    case 'user':
      return encodeUser(message);
    case 'assistant':
      return encodeAssistant(message, quirks);
    case 'tool':
      return { role: 'tool', tool_call_id: message.callId, content: message.text };
  }
}

function encodeUser({ text, images = [] }: UserMessage): WireMessage {
  if (images.length === 0) return { role: 'user', content: text };
  const words = text.trim() ? [{ type: 'text' as const, text }] : [];
  const pictures = images.map((url) => ({ type: 'image_url' as const, image_url: { url } }));
  return { role: 'user', content: [...words, ...pictures] };
}

function encodeAssistant(message: AssistantMessage, quirks: Quirks): WireMessage {
  const pieces = piecesOf(message);
  const calls = pieces
    .filter((piece) => piece.kind === 'call')
    .map(({ call, fields }, position) => ({
      ...(position === 0 && quirks.callDefaults),
      ...fields,
      id: call.id,
      type: 'function',
      function: { name: call.name, arguments: call.arguments },
    }));
  const text = message.text.trim() ? message.text : null;
  const blocks = pieces.filter(({ kind }) => kind === 'block').map(({ fields }) => fields);
  return {
    ...quirks.messageDefaults,
    ...returnable(pieces.find(({ kind }) => kind === 'message')?.fields ?? {}),
    role: 'assistant',
    content: blocks.length > 0 ? [...blocks, ...(text ? [{ type: 'text', text }] : [])] : text,
    ...(calls.length > 0 && { tool_calls: calls }),
  } as WireMessage;
}

const TEXT_DETAIL = 'reasoning.text';
const DEFAULT_FORMAT = 'anthropic-claude-v1';
const SIGNED_FORMATS: unknown[] = [DEFAULT_FORMAT, 'google-gemini-v1'];

/** Claude and Gemini reject their own reasoning text if it comes back without a signature. */
function returnable({ reasoning_details: details, ...fields }: Fields): Fields {
  const kept = (Array.isArray(details) ? details : []).filter((detail) => {
    const { type, format, signature } = Object(detail) as Fields;
    return signature || type !== TEXT_DETAIL || !SIGNED_FORMATS.includes(format ?? DEFAULT_FORMAT);
  });
  return kept.length > 0 ? { ...fields, reasoning_details: kept } : fields;
}

const text = z.string().nullish();

/** Some local servers send the arguments as an object, not as JSON text. */
const jsonText = z
  .unknown()
  .transform((value) => (typeof value === 'string' ? value : JSON.stringify(value)));

const callSchema = z
  .looseObject({
    index: z.number().nullish(),
    id: text,
    function: z.object({ name: text, arguments: jsonText.nullish() }).nullish(),
  })
  .transform(
    ({ index, id, type, function: called, ...fields }): RawCall => ({
      index: index ?? undefined,
      id: id ?? '',
      name: called?.name ?? '',
      json: called?.arguments ?? '',
      fields: mergeFields({}, fields),
    }),
  );

/** Mistral's reasoning models send a list of these in place of a text. */
const contentPartSchema = z.looseObject({
  type: z.string(),
  text,
  thinking: z.array(z.object({ text })).optional(),
});

const deltaSchema = z.looseObject({
  content: z.union([text, z.array(contentPartSchema)]).optional(),
  refusal: text,
  reasoning: text.catch(undefined),
  reasoning_content: text.catch(undefined),
  reasoning_details: z.array(z.record(z.string(), z.unknown())).nullish(),
  tool_calls: z.array(callSchema).nullish(),
});

/** These describe one piece of the stream or are for display, and servers refuse them in a request. */
const NOT_ATTACHED = ['role', 'index', 'channel', 'token_id', 'annotations', 'audio', 'images'];

const usageSchema = z
  .object({
    prompt_tokens: amount,
    completion_tokens: amount,
    total_tokens: amount,
    prompt_tokens_details: z
      .object({ cached_tokens: amount, cache_write_tokens: amount })
      .nullish(),
    prompt_cache_hit_tokens: amount,
    ...costFields,
  })
  .transform((usage): Tokens => {
    const { prompt_tokens: prompt = 0, prompt_tokens_details: details } = usage;
    return {
      prompt,
      // Gemini counts its reasoning, which is billed as output, only in the total.
      completion: Math.max(
        usage.completion_tokens ?? 0,
        prompt && (usage.total_tokens ?? 0) - prompt,
      ),
      cacheRead: details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
      cacheWrite: details?.cache_write_tokens ?? 0,
      cost: reportedCost(usage),
    };
  });

const choiceSchema = z.object({
  delta: deltaSchema.nullish(),
  /** In place of `delta`, from a server that does not stream. */
  message: deltaSchema.nullish(),
  finish_reason: text,
  error: z.unknown().optional(),
});

const chunkSchema = z.object({
  choices: z.array(choiceSchema).nullish(),
  usage: usageSchema.nullish(),
  error: z.unknown().optional(),
  x_groq: z.object({ usage: usageSchema.nullish(), error: z.unknown().optional() }).nullish(),
});

/** DeepSeek's is for a reply that it broke off. */
const FAILED = ['error', 'insufficient_system_resource'];

export function readReply(progress: ReplyProgress): ReplyReader {
  return new ChunkReader(progress);
}

class ChunkReader implements ReplyReader {
  readonly #progress: ReplyProgress;
  readonly #thinkTags = new ThinkTags();
  readonly #calls: RawCall[] = [];
  readonly #details: Fields[] = [];
  #fields: Fields = {};
  #thinking: { text: string; fields: Fields } | undefined;
  #text = '';
  #received = 0;
  #hasRefused = false;

  constructor(progress: ReplyProgress) {
    this.#progress = progress;
  }

  take(event: unknown): void {
    const progress = this.#progress;
    // Gemini wraps an error in a list.
    const chunk = parseEvent(chunkSchema, Array.isArray(event) ? event[0] : event);
    const choice = chunk.choices?.[0];
    const reason = choice?.finish_reason;
    progress.tokens = chunk.usage ?? chunk.x_groq?.usage ?? progress.tokens;

    const error = chunk.error ?? choice?.error ?? chunk.x_groq?.error;
    if (error || FAILED.includes(reason ?? '')) progress.fail(error);
    const delta = choice?.delta ?? choice?.message;
    if (delta) this.#add(delta);
    if (reason) progress.end(this.#hasRefused ? 'refusal' : reason);
  }

  finish(): RawPart[] {
    this.#show(this.#thinkTags.finish());
    // Beside the details, `reasoning` is the same text without its signature.
    const { reasoning, ...others } = this.#fields;
    const hasDetails = this.#details.length > 0;
    const fields = hasDetails ? { ...others, reasoning_details: this.#details } : this.#fields;
    const parts: RawPart[] = [{ kind: 'message', fields }];
    if (this.#thinking) {
      const thinking = [{ type: 'text', text: this.#thinking.text }];
      parts.push({ kind: 'block', fields: { ...this.#thinking.fields, thinking } });
    }
    parts.push({ kind: 'text', text: this.#text, fields: {} });
    return [...parts, ...this.#calls.map((call): RawPart => ({ kind: 'call', ...call }))];
  }

  #add(delta: z.output<typeof deltaSchema>): void {
    const { content, refusal, tool_calls: calls, reasoning_details: details, ...others } = delta;
    this.#hasRefused ||= Boolean(refusal);
    const attached = Object.entries(others).filter(([name]) => !NOT_ATTACHED.includes(name));
    this.#fields = mergeFields(this.#fields, Object.fromEntries(attached));
    for (const piece of details ?? []) addDetail(this.#details, piece);
    for (const fragment of calls ?? []) {
      this.#progress.count(fragment.json);
      addFragment(this.#calls, fragment);
      this.#progress.checkCalls(this.#calls.length);
    }

    this.#progress.show('reasoning', delta.reasoning || delta.reasoning_content || '');
    if (Array.isArray(content)) for (const part of content) this.#addPart(part);
    else this.#addText(content || refusal);
  }

  #addPart({ thinking, ...fields }: z.output<typeof contentPartSchema>): void {
    if (thinking === undefined) {
      this.#addText(fields.text);
      return;
    }
    const more = thinking.map((piece) => piece.text ?? '').join('');
    const { text = '', fields: earlier = {} } = this.#thinking ?? {};
    this.#thinking = { text: text + more, fields: mergeFields(earlier, fields) };
    this.#progress.show('reasoning', more);
  }

  #addText(piece: string | null | undefined): void {
    if (!piece) return;
    // Space before a possible tag is held back, and would not be counted.
    this.#received += piece.length;
    this.#progress.checkCharacters(this.#received);
    this.#show(this.#thinkTags.add(piece));
  }

  #show({ reasoning, text }: SplitText): void {
    this.#text += text;
    this.#progress.show('reasoning', reasoning);
    this.#progress.show('text', text);
  }
}

/** Joins a streamed piece of text to the detail before it. Other details are kept as they come. */
function addDetail(details: Fields[], piece: Fields): void {
  const last = details.at(-1);
  if (last === undefined || !continues(last, piece)) {
    details.push({ ...piece });
    return;
  }
  last.text = `${last.text ?? ''}${piece.text ?? ''}`;
  for (const [field, value] of Object.entries(piece)) {
    if (value && !last[field]) last[field] = value;
  }
}

function continues(last: Fields, piece: Fields): boolean {
  if (last.type !== TEXT_DETAIL || piece.type !== TEXT_DETAIL) return false;
  if ((piece.index ?? last.index) !== (last.index ?? piece.index)) return false;
  // A signature covers exactly the text before it, unless the server repeats it on each piece.
  return !last.signature || (piece.signature ? piece.signature === last.signature : !piece.text);
}

const OPEN = '<think>';
const CLOSE = '</think>';

export interface SplitText {
  reasoning: string;
  text: string;
}

/**
 * Takes a leading `<think>…</think>`, which local models write, out of streamed text. The same tags
 * later in a reply are ordinary text.
 */
export class ThinkTags {
  #stage: 'start' | 'thinking' | 'after-thinking' | 'answer' = 'start';
  /** Text that may be the first part of a tag. */
  #held = '';
  /** What came before it. Kept apart, so that a long run of it is not read again for each piece. */
  #space = '';

  add(piece: string): SplitText {
    this.#held += piece;
    if (this.#stage === 'start') this.#lookForOpening();
    const reasoning = this.#stage === 'thinking' ? this.#takeReasoning() : '';
    if (this.#stage === 'after-thinking') {
      this.#held = this.#held.trimStart();
      if (this.#held) this.#stage = 'answer';
    }
    return { reasoning, text: this.#stage === 'answer' ? this.#take(this.#held.length) : '' };
  }

  finish(): SplitText {
    const rest = this.#space + this.#take(this.#held.length);
    return this.#stage === 'thinking'
      ? { reasoning: rest, text: '' }
      : { reasoning: '', text: rest };
  }

  #lookForOpening(): void {
    const start = this.#held.trimStart();
    const space = this.#space + this.#take(this.#held.length - start.length);
    this.#space = '';
    if (start.startsWith(OPEN)) {
      this.#held = start.slice(OPEN.length);
      this.#stage = 'thinking';
    } else if (OPEN.startsWith(start)) {
      this.#space = space;
    } else {
      this.#held = space + start;
      this.#stage = 'answer';
    }
  }

  #takeReasoning(): string {
    const end = this.#held.indexOf(CLOSE);
    if (end === -1) {
      const tagStart = this.#held.lastIndexOf('<');
      const mayClose = tagStart !== -1 && CLOSE.startsWith(this.#held.slice(tagStart));
      return this.#take(mayClose ? tagStart : this.#held.length);
    }
    const reasoning = this.#take(end);
    this.#take(CLOSE.length);
    this.#stage = 'after-thinking';
    return reasoning;
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }
}
