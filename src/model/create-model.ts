import type { ChatSession } from './chat-session.ts';
import { checkKey, findEndpoint, type ModelAccess } from './endpoint.ts';
import { type Model, UNCHOSEN_MODEL } from './model.ts';

/** Costs nothing and cannot fail: the client is loaded, and the key missed, at the first request. */
export function createModel(access: ModelAccess): Model {
  const endpoint = findEndpoint(access);
  const firstId = access.settings.model ?? endpoint.defaultModel ?? UNCHOSEN_MODEL;
  let session: ChatSession | undefined;

  async function open(): Promise<ChatSession> {
    const { ChatSession } = await import('./chat-session.ts');
    session ??= new ChatSession(access, firstId);
    return session;
  }

  async function openWithKey(): Promise<ChatSession> {
    checkKey(endpoint);
    return open();
  }

  return {
    get id(): string {
      return session?.modelId ?? firstId;
    },
    complete: async (request) => (await openWithKey()).complete(request),
    contextSize: (signal) =>
      openWithKey().then(({ facts, modelId }) => facts.contextSize(modelId, signal)),
    outputLimit: (signal) =>
      openWithKey().then(({ facts, modelId }) => facts.outputLimit(modelId, signal)),
    pricing: (signal) => open().then(({ facts, modelId }) => facts.pricing(modelId, signal)),
  };
}
