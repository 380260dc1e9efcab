import type { Folders } from '../config/folders.ts';
import { placeOf } from '../config/sections/model.ts';
import type { Settings } from '../config/settings.ts';
import { ModelError } from './model-error.ts';

/** What it takes to reach a model. Local servers need no key. */
export interface ModelAccess {
  settings: Settings;
  apiKey: string | undefined;
  folders: Folders;
}

export interface Endpoint {
  /** With no slash at the end. */
  url: string;
  /** For messages: it holds no password that the address may have. */
  name: string;
  apiKey: string | undefined;
  place: 'openrouter' | 'this-machine' | 'elsewhere';
}

export const KEY_HINT =
  'Run `hamster set-key`, or set OPENROUTER_API_KEY. Keys are made at https://openrouter.ai/keys.';

export function findEndpoint({ settings, apiKey }: Omit<ModelAccess, 'folders'>): Endpoint {
  const url = settings.baseUrl.replace(/(\/chat\/completions)?\/*$/, '');
  const { hostname, origin, pathname } = new URL(url);
  const place = placeOf(hostname);
  const name = place === 'openrouter' ? 'OpenRouter' : origin + pathname;
  return { url, name, place, apiKey: apiKey?.trim() || undefined };
}

/** Fails before anything is sent if the key cannot possibly work. */
export function checkKey({ apiKey, place }: Endpoint): void {
  if (apiKey === undefined && place === 'openrouter') {
    throw new ModelError('no-key', 'There is no OpenRouter key yet.', { hint: KEY_HINT });
  }
  if (apiKey !== undefined && /[^ -~]/.test(apiKey)) {
    const message = 'The API key holds a line break or another character that no key has.';
    throw new ModelError('wrong-key', message, { hint: KEY_HINT });
  }
}

/**
 * Whether to send OpenRouter's own fields, which strict servers reject. At another address, only an
 * id that no local server can have shows a proxy: `qwen/…` and `openai/…` are LM Studio's ids too.
 */
export function speaksOpenRouter(
  endpoint: Endpoint,
  modelId: string,
  dialect: Settings['dialect'],
): boolean {
  if (dialect !== 'auto') return dialect === 'openrouter';
  return endpoint.place === 'openrouter' || /^(~|anthropic\/)/i.test(modelId);
}
