import type { ChatSession } from './chat-session.ts';
import { checkKey, findEndpoint, type ModelAccess } from './endpoint.ts';
import { DEFAULT_MODEL, type Model, type Pricing, type Reply, UNCHOSEN_MODEL } from './model.ts';

/** Costs nothing and cannot fail: the client is loaded, and the key missed, at the first request. */
export function createModel(access: ModelAccess): Model {
  const endpoint = findEndpoint(access);
  const usual = endpoint.place === 'openrouter' ? DEFAULT_MODEL : UNCHOSEN_MODEL;
  const firstId = access.settings.model ?? usual;
  let session: ChatSession | undefined;

  return {
    get id(): string {
      return session?.modelId ?? firstId;
    },

    async complete(request): Promise<Reply> {
      checkKey(endpoint);
      const { ChatSession } = await import('./chat-session.ts');
      session ??= new ChatSession(access, firstId);
      return session.complete(request);
    },

    outputLimit: async () => access.settings.maxOutputTokens,

    async pricing(): Promise<Pricing> {
      if (endpoint.place === 'elsewhere') return 'unknown';
      return endpoint.place === 'openrouter' ? 'reported' : 'free';
    },

    async contextSize(signal): Promise<number | undefined> {
      checkKey(endpoint);
      const { findContextSize } = await import('./context-size.ts');
      return findContextSize(access, session?.modelId ?? firstId, signal);
    },
  };
}
