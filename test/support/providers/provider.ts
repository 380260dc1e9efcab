/** What a provider's mock is made of, and the checks that several providers make. */

import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Answer } from '../scripted-model.ts';

export type Format = 'chat' | 'responses' | 'messages';

export interface MockModel {
  id: string;
  context: number;
  /** The most tokens in one reply. */
  output: number;
  seesImages?: boolean;
  /** Whether it reasons without being asked to. */
  reasons?: boolean;
  /** The efforts that it takes. Without any, it takes no such field. */
  efforts?: string[];
}

/** One piece of a prompt, in any wire format. */
export interface Block {
  kind: 'tool' | 'text' | 'image' | 'call' | 'result';
  role: string;
  /** A tool's JSON, the text, an image's data address, a call's arguments or a result. */
  text: string;
  /** The call's id, for a call or a result. */
  id?: string;
  /** Whether a cache mark ends here. */
  isMarked?: boolean;
}

/** What a request says, whatever its wire format. */
export interface Prompt {
  blocks: Block[];
  tools: { name: string; schema: any; strict?: boolean }[];
  limit?: number;
  effort?: string;
}

/** A request for a reply, as a provider's rules see it. */
export interface Exchange extends Prompt {
  provider: string;
  format: Format;
  body: any;
  headers: IncomingHttpHeaders;
  model: MockModel;
  tokens: number;
}

export interface MockAnswer extends Answer {
  /** Tokens of reasoning. If they pass the request's limit, the reply is cut off among them. */
  thinks?: number;
  /** The stream falls silent halfway through this part. */
  stallsIn?: 'reasoning' | 'text' | 'calls';
}

/** An answer with the provider's ids and counts, ready to be streamed. */
export interface Reply {
  serial: number;
  /** Undefined if the model did not reason. */
  reasoning?: string;
  text: string;
  calls: { id: string; name: string; json: string }[];
  isCut: boolean;
  tokens: { prompt: number; cached: number; written: number; output: number; reasoning: number };
  /** Notes a value that the provider expects to get back, and returns it. */
  attach(value: string): string;
}

/** A stream's frames, by the part of the reply that they carry. */
export type Frames = Record<'opening' | 'reasoning' | 'text' | 'calls' | 'closing', any[]>;

export interface Provider {
  /** The path of the address that its docs give. */
  base: string;
  /** The first is the usual choice, and the second another that takes tools. */
  models: MockModel[];
  isLocal?: boolean;
  /** The wire format that is served at this address, and the model if the address names it. */
  route(url: URL): { format: Format; model?: string } | undefined;
  /** What it answers to other requests, by path. */
  documents(models: MockModel[], body: any): Record<string, unknown>;
  checkKey(headers: IncomingHttpHeaders, key: string, path: string): void;
  /** The model that answers to an id that is not listed. Most providers refuse here. */
  otherModel(id: string, models: MockModel[]): MockModel;
  check(exchange: Exchange): void;
  errorBody(refusal: Refusal): unknown;
  callId(seed: string): string;
  /** Whether only a marked prefix is cached. Otherwise any prefix that was seen before is. */
  needsCacheMarks?(model: MockModel): boolean;
  /** Whether this request gets reasoning. By default, as its effort or else its model says. */
  reasons?(exchange: Exchange): boolean;
  stream(reply: Reply, exchange: Exchange, answer: MockAnswer): Frames;
}

export class Refusal extends Error {
  status = 400;
  type?: string;
  code?: string;
  param?: string;
  details?: any;
  /** Whether it comes as events of the Responses API, after a 200. */
  isInStream?: boolean;
}

export function refuse(message: string, more: Partial<Refusal> = {}): never {
  throw Object.assign(new Refusal(message), more);
}

export const words = (text: string) => text.trim().split(/\s+/);

/** Serves these wire formats at their usual paths under each of `bases`. */
export function serving(bases: string[], ...formats: Format[]): Provider['route'] {
  const tails = { chat: '/chat/completions', responses: '/responses', messages: '/messages' };
  return ({ pathname }) => {
    const format = formats.find((one) => bases.some((base) => pathname === base + tails[one]));
    return format && { format };
  };
}

export const hasBearer = (headers: IncomingHttpHeaders, key: string) =>
  headers.authorization === `Bearer ${key}`;

export const unknownField = (value: object, known: string[]) =>
  Object.keys(value).find((field) => !known.includes(field));

export const digest = (...facts: unknown[]) =>
  createHash('sha256').update(JSON.stringify(facts)).digest('hex');

/**
 * An opaque value that only its maker can read. It holds all that is needed to check it, so a
 * conversation can go on with a mock that was started later.
 */
export function seal(maker: string, facts: object) {
  return Buffer.from(JSON.stringify([facts, digest(maker, facts).slice(0, 12)])).toString('base64');
}

export function unseal(maker: string, sealed: unknown) {
  try {
    const [facts] = JSON.parse(Buffer.from(sealed as string, 'base64').toString());
    return seal(maker, facts) === sealed ? facts : undefined;
  } catch {
    return undefined;
  }
}

export const tokensOf = (blocks: Block[]) =>
  blocks.reduce(
    (sum, { kind, text }) => sum + (kind === 'image' ? 250 : Math.ceil(text.length / 4)),
    0,
  );

export const ofKind = ({ blocks }: Prompt, kind: Block['kind']) =>
  blocks.filter((block) => block.kind === kind);

/** Whether an image cannot be decoded: it is not of the type that it claims, or is cut short. */
export function hasBadImage(prompt: Prompt) {
  const shapes: Record<string, RegExp> = {
    png: /^.PNG.*IEND/s,
    jpeg: /^\xff\xd8/,
    gif: /^GIF8/,
    webp: /^RIFF/,
  };
  return ofKind(prompt, 'image').some(({ text }) => {
    const [, type = '', data = ''] = /^data:image\/(\w+);base64,(.+)$/.exec(text) ?? [];
    return !shapes[type]?.test(Buffer.from(data, 'base64').toString('latin1'));
  });
}

export const hasUnseenImage = (exchange: Exchange) =>
  !exchange.model.seesImages && ofKind(exchange, 'image').length > 0;

export const hasBadEffort = ({ effort, model }: Exchange) =>
  effort !== undefined && !model.efforts?.includes(effort);

/** A call that its result does not follow at once, or a result that follows no call. */
export function findUnpaired({ blocks }: Prompt): { call?: string; result?: string } {
  const waiting = new Set<string | undefined>();
  let isAnswering = false;
  for (const { kind, role, id } of blocks) {
    if (kind === 'result') {
      if (!waiting.delete(id)) return { result: String(id) };
    } else if (waiting.size > 0 && role !== 'tool' && (isAnswering || role !== 'assistant')) {
      break;
    }
    if (kind === 'call') waiting.add(id);
    isAnswering = role === 'tool';
  }
  return waiting.size > 0 ? { call: String([...waiting][0]) } : {};
}

export function findRepeatedId(prompt: Prompt) {
  const ids = ofKind(prompt, 'call').map(({ id }) => id);
  return ids.find((id, index) => ids.indexOf(id) < index);
}

export function hasBrokenArguments(prompt: Prompt) {
  return ofKind(prompt, 'call').some(({ text }) => {
    try {
      return Object.getPrototypeOf(JSON.parse(text)) !== Object.prototype;
    } catch {
      return true;
    }
  });
}

/** A schema and every schema within it. */
export function schemasIn(schema: any): any[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const { properties = {}, items, anyOf = [], oneOf = [], allOf = [] } = schema;
  const inner = [...Object.values(properties), items, ...anyOf, ...oneOf, ...allOf];
  return [schema, ...inner.flatMap(schemasIn)];
}

export const lacksItems = (schema: any) =>
  schemasIn(schema).some(({ type, items }) => type === 'array' && !items);

export const hasChoiceAtTop = (schema: any) =>
  Boolean(schema.anyOf ?? schema.oneOf ?? schema.allOf);
