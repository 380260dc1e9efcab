/** Makes a history that any mix of models has written acceptable to the one that is asked next. */

import { createHash } from 'node:crypto';
import type { WireFormat } from '../config/providers.ts';
import { isFrom } from './attachments.ts';
import type { Message, ModelRequest } from './model.ts';
import { acceptableSchema } from './tool-schemas.ts';
import type { Target } from './wire-format.ts';

const CALL_IDS: Record<WireFormat, RegExp> = {
  chat: /./,
  responses: /^.{1,64}$/,
  messages: /^[\w-]+$/,
};

const EMPTY = '(empty)';

/** The conversation itself is never changed, and the same one always converts in the same way. */
export function convertRequest(request: ModelRequest, target: Target): ModelRequest {
  const { needsAlternatingRoles, needsPlainSchemas = false } = target.quirks;
  const messages = request.messages.flatMap((message) => convertMessage(message, target) ?? []);
  return {
    ...request,
    messages: needsAlternatingRoles ? alternate(messages) : messages,
    tools: request.tools.map((tool) => ({
      ...tool,
      parameters: acceptableSchema(tool.parameters, needsPlainSchemas),
    })),
  };
}

function convertMessage(message: Message, target: Target): Message | undefined {
  const isBlank = !message.text.trim();
  switch (message.role) {
    case 'user':
      return isBlank && !message.images?.length ? { ...message, text: EMPTY } : message;
    case 'tool':
      return {
        role: 'tool',
        callId: convertId(message.callId, target),
        text: isBlank ? EMPTY : message.text,
      };
    case 'assistant': {
      // An interrupted reply can leave a blank message behind.
      if (isBlank && message.toolCalls.length === 0) return undefined;
      const { attached, toolCalls } = message;
      const isOwn = attached && isFrom(attached, target.endpoint, target.modelId);
      return {
        ...message,
        toolCalls: toolCalls.map((call) => ({ ...call, id: convertId(call.id, target) })),
        attached: isOwn ? attached : undefined,
      };
    }
  }
}

/** An id that would be refused becomes nine letters and digits, which every provider takes. */
function convertId(id: string, { endpoint, quirks }: Target): string {
  if (CALL_IDS[endpoint.wireFormat].test(id) && (quirks.callIds?.test(id) ?? true)) return id;
  return createHash('sha256').update(id).digest('base64').replace(/\W/g, '').slice(0, 9);
}

function alternate(messages: Message[]): Message[] {
  const alternating: Message[] = [];
  for (const message of messages) {
    const last = alternating.at(-1);
    if (message.role === 'user' && last?.role === 'user') {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      alternating.splice(-1, 1, { role: 'user', text: `${last.text}\n\n${message.text}`, images });
    } else if (message.role === 'user' && last?.role === 'tool') {
      alternating.push({ role: 'assistant', text: 'I have the results.', toolCalls: [] }, message);
    } else {
      alternating.push(message);
    }
  }
  return alternating;
}
