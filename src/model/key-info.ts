import * as z from 'zod';
import { checkKey, findEndpoint, type ModelAccess } from './endpoint.ts';
import { getJson } from './lookup.ts';
import { ModelError } from './model.ts';

/** Amounts are in US dollars. The key's limit says nothing of the account's balance. */
export interface KeyInfo {
  label: string | undefined;
  used: number;
  /** Absent when the key has no cap. */
  limit: number | undefined;
  remaining: number | undefined;
  isFreeTier: boolean;
}

const keySchema = z.object({
  data: z.object({
    label: z.string().nullish(),
    usage: z.number().nullish(),
    limit: z.number().nullish(),
    limit_remaining: z.number().nullish(),
    is_free_tier: z.boolean().nullish(),
  }),
});

/**
 * What the endpoint knows of the key, or undefined if it keeps no such record, as local servers do
 * not. Rejects with a `ModelError`, such as `wrong-key` or `unreachable`.
 */
export async function fetchKeyInfo(
  access: Omit<ModelAccess, 'folders'>,
  signal?: AbortSignal,
): Promise<KeyInfo | undefined> {
  const endpoint = findEndpoint(access);
  checkKey(endpoint);
  // Only OpenRouter keeps such a record. The other providers check a key when they list their models.
  const path = endpoint.provider && endpoint.place !== 'openrouter' ? 'models' : 'key';
  const body = await getJson(endpoint, `${endpoint.url}/${path}`, signal).catch(
    (error: unknown) => {
      if (error instanceof ModelError && error.kind === 'wrong-endpoint') return undefined;
      throw error;
    },
  );

  const key = keySchema.safeParse(body).data?.data;
  if (!key) return undefined;
  return {
    label: key.label ?? undefined,
    used: key.usage ?? 0,
    limit: key.limit ?? undefined,
    remaining: key.limit_remaining ?? undefined,
    isFreeTier: key.is_free_tier ?? false,
  };
}
