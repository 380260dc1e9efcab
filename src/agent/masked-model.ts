import { type AssistantMessage, type Message, type Model, wrapModel } from '../model/model.ts';
import type { Mask } from '../platform/secrets/mask.ts';

/**
 * The one place where text leaves for a model, so whatever its route, a secret is masked here. Code
 * that cuts text short masks it before the cut too, since half of a value cannot be known.
 */
export function maskModel(model: Model, findMask: () => Mask | Promise<Mask>): Model {
  const done = new WeakMap<Message, { mask: Mask; text: string; masked: Message }>();
  /** What this model has said itself holds only what it was shown, and providers want it back unchanged. */
  const own = new Set<string>();
  const keyOf = ({ text, toolCalls }: AssistantMessage): string =>
    JSON.stringify([model.id, text, toolCalls.map((call) => [call.id, call.arguments])]);
  const maskMessage = (message: Message, mask: Mask): Message => {
    if (message.role === 'assistant' && own.has(keyOf(message))) return message;
    const { text } = message;
    const known = done.get(message);
    if (known?.mask === mask && known.text === text) return known.masked;
    const masked =
      message.role === 'assistant' ? maskReply(message, mask) : withText(message, mask.apply(text));
    done.set(message, { mask, text, masked });
    return masked;
  };
  return wrapModel(model, async (request) => {
    const mask = await findMask();
    const messages = request.messages.map((message) => maskMessage(message, mask));
    const reply = await model.complete({
      ...request,
      system: mask.apply(request.system),
      messages,
    });
    own.add(keyOf(reply.message));
    return reply;
  });
}

function withText<T extends Message>(message: T, text: string): T {
  return text === message.text ? message : { ...message, text };
}

/** An earlier model may have quoted a value before it was known to be secret. Reasoning cannot be edited. */
function maskReply(message: AssistantMessage, mask: Mask): AssistantMessage {
  let hasSecret = false;
  const maskText = (_: string, value: unknown): unknown => {
    const masked = typeof value === 'string' ? mask.apply(value) : value;
    hasSecret ||= masked !== value;
    return masked;
  };
  const text = String(maskText('', message.text));
  const toolCalls = message.toolCalls.map((call) => ({
    ...call,
    arguments: JSON.stringify(JSON.parse(call.arguments), maskText),
  }));
  JSON.stringify(message.attached, maskText);
  return hasSecret ? { ...message, text, toolCalls, attached: undefined } : message;
}
