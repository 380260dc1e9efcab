import { type Message, type Model, wrapModel } from '../model/model.ts';
import type { Mask } from '../sandbox/doors/mask.ts';

/**
 * The one place where text leaves for a model, so whatever its route, a secret is masked here. Code
 * that cuts text short masks it before the cut too, since half of a value cannot be known.
 */
export function maskModel(model: Model, findMask: () => Mask | Promise<Mask>): Model {
  const done = new WeakMap<Message, { mask: Mask; text: string; masked: string }>();
  const maskMessage = (message: Message, mask: Mask): Message => {
    // The model's own words hold only what it was shown, and providers want them back unchanged.
    if (message.role === 'assistant') return message;
    const { text } = message;
    const known = done.get(message);
    const masked = known?.mask === mask && known.text === text ? known.masked : mask.apply(text);
    done.set(message, { mask, text, masked });
    return masked === text ? message : { ...message, text: masked };
  };
  return wrapModel(model, async (request) => {
    const mask = await findMask();
    const messages = request.messages.map((message) => maskMessage(message, mask));
    return model.complete({ ...request, system: mask.apply(request.system), messages });
  });
}
