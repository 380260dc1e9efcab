import { placeOf } from '../config/sections/model.ts';
import { HamsterError } from '../platform/errors.ts';
import type { AuthContext } from './auth-context.ts';
import {
  readSecret,
  removeSecret,
  type SavedSecret,
  type SecretPlace,
  saveSecret,
} from './secret-store.ts';

export const KEY_VARIABLE = 'OPENROUTER_API_KEY';
const MAX_KEY_LENGTH = 4096;

export interface ApiKey {
  key: string;
  source: 'variable' | SecretPlace;
}

/** Each completes the words "The key is from". */
export const KEY_SOURCES: Record<ApiKey['source'], string> = {
  variable: KEY_VARIABLE,
  keychain: 'the keychain',
  file: 'a private file',
};

/** The key in the variable, or else the one that was stored for the endpoint now in use. */
export async function findApiKey(context: AuthContext): Promise<ApiKey | undefined> {
  const given = (context.env ?? process.env)[KEY_VARIABLE]?.trim();
  const key = given && readKey(given, KEY_VARIABLE);
  if (key && !isForOtherProvider(key, context)) return { key, source: 'variable' };

  const remedy = `Run \`hamster set-key\` again, or set ${KEY_VARIABLE}.`;
  const stored = await readSecret(context, secretName(context), remedy);
  return stored && { key: stored.secret, source: stored.place };
}

export function saveApiKey(context: AuthContext, key: string): Promise<SavedSecret> {
  return saveSecret(context, secretName(context), key);
}

/** Undefined if no key was stored for this endpoint. */
export function removeApiKey(context: AuthContext): Promise<{ notice?: string } | undefined> {
  return removeSecret(context, secretName(context));
}

/**
 * The key in what a person pasted, which may be a line of a shell file or a header. Anything that
 * a header cannot hold is refused here, since the error that `fetch` gives would repeat it.
 */
export function readKey(pasted: string, origin = 'That'): string {
  const key = pasted
    .trim()
    .replace(/^(export\s+)?\w+_API_KEY\s*=\s*|^(Authorization:\s*)?Bearer\s+/i, '')
    .replace(/^(["'])(.*)\1$/, '$2');
  if (key.length <= MAX_KEY_LENGTH && /^[!-~]+$/.test(key)) return key;
  throw new HamsterError(`${origin} is not an API key.`, {
    hint: `A key is one word of up to ${MAX_KEY_LENGTH} plain characters. Copy it again.`,
  });
}

/** One spelling for an endpoint, without any password or query in its address. */
export function endpointName(baseUrl: string): string {
  const { origin, pathname } = new URL(baseUrl);
  return origin + pathname.replace(/\/+$/, '');
}

/** The variable is often set for good, and a change of endpoint must not hand OpenRouter's key away. */
function isForOtherProvider(key: string, { settings }: AuthContext): boolean {
  const isElsewhere = placeOf(new URL(settings.baseUrl).hostname) === 'elsewhere';
  return key.startsWith('sk-or-') && isElsewhere && settings.dialect !== 'openrouter';
}

/** The endpoint is part of the name, so a change of endpoint cannot send a key elsewhere. */
function secretName({ settings }: AuthContext): string {
  return `API key for ${endpointName(settings.baseUrl)}`;
}
