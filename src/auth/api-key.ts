/** The key for the endpoint in use. A key is sent only to the provider that it is for. */

import { findAddress, findProvider, isLoopback, type Provider } from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';
import { HamsterError } from '../platform/errors.ts';
import type { AuthContext } from './auth-context.ts';
import {
  readSecret,
  removeSecret,
  type SavedSecret,
  type SecretPlace,
  saveSecret,
} from './secret-store.ts';

/** OpenRouter's, and that of any endpoint that is set by `baseUrl` alone. */
const GENERAL_VARIABLE = 'OPENROUTER_API_KEY';
const MAX_KEY_LENGTH = 4096;

export interface ApiKey {
  key: string;
  source: 'variable' | SecretPlace;
}

/** The key in a variable, or else the one that was stored for the endpoint now in use. */
export async function findApiKey(context: AuthContext): Promise<ApiKey | undefined> {
  const given = findKeyVariable(context);
  if (given) return { key: given.key, source: 'variable' };

  for (const name of secretNames(context.settings)) {
    const stored = await readSecret(context, name, keyHint(context.settings));
    if (stored) return { key: stored.secret, source: stored.place };
  }
  return undefined;
}

export function saveApiKey(context: AuthContext, key: string): Promise<SavedSecret> {
  return saveSecret(context, secretName(requireAddress(context.settings)), key);
}

/** Undefined if no key was stored for this endpoint. */
export async function removeApiKey(context: AuthContext): Promise<{ notice?: string } | undefined> {
  let removed: { notice?: string } | undefined;
  for (const name of secretNames(context.settings)) {
    const one = await removeSecret(context, name);
    if (one) removed = { ...removed, ...one };
  }
  return removed;
}

/** The variable whose key may go to the endpoint in use. */
export function findKeyVariable({
  settings,
  env = process.env,
}: AuthContext): { name: string; key: string } | undefined {
  for (const name of variablesFor(settings)) {
    const text = env[name]?.trim();
    const key = text && readKey(text, name);
    if (key && (name !== GENERAL_VARIABLE || fitsEndpoint(key, settings))) return { name, key };
  }
  return undefined;
}

/** Completes the words "The key is from". */
export function describeKeySource(context: AuthContext, source: ApiKey['source']): string {
  if (source === 'variable') return findKeyVariable(context)?.name ?? 'a variable';
  return source === 'keychain' ? 'the keychain' : 'a private file';
}

/** Whether the endpoint is known to answer nobody without a key. */
export function needsKey(settings: Settings): boolean {
  const provider = findProvider(settings);
  return provider !== undefined && !provider.isLocal && ownerOf(settings) === provider;
}

/** How to give the endpoint in use a key. */
export function keyHint(settings: Settings): string {
  const provider = findProvider(settings);
  const option = settings.provider ? ` --provider ${settings.provider}` : '';
  const variable = variablesFor(settings).find(
    (name) => !provider || provider.keyVariables.includes(name),
  );
  const where = needsKey(settings) && provider?.keysUrl;
  const ways = `Run \`hamster set-key${option}\`${variable ? `, or set ${variable}` : ''}.`;
  return where ? `${ways} Keys are made at ${where}.` : ways;
}

/** For when no key was found: why the provider's variable, if that is set, was passed over. */
export function explainUnusedKey({ settings, env = process.env }: AuthContext): string | undefined {
  const provider = findProvider(settings);
  const address = findAddress(settings);
  const name = provider?.keyVariables.find((variable) => env[variable]?.trim());
  if (address && !provider && env[GENERAL_VARIABLE]?.trim()) {
    return `OpenRouter's key is not sent to ${endpointName(address)}. If that is a proxy for OpenRouter, set \`dialect\` to \`openrouter\`.`;
  }
  if (!provider || !address || !name) return undefined;
  return `${name} goes only to ${provider.label}, and not to ${endpointName(address)}. \`hamster set-key\` stores a key for that address.`;
}

/**
 * The key in what a person pasted, which may be a line of a shell file or a header. Anything that
 * a header cannot hold is refused here, since the error that `fetch` gives would repeat it.
 */
export function readKey(pasted: string, origin = 'That'): string {
  const key = pasted
    .trim()
    .replace(/^(export\s+)?\w+_API_(KEY|TOKEN)\s*=\s*|^(Authorization:\s*)?Bearer\s+/i, '')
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

/** Where requests go. Only Azure may have no address. */
export function requireAddress(settings: Settings): string {
  const address = findAddress(settings);
  if (address) return address;
  throw new HamsterError(`${findProvider(settings)?.label} has no address yet.`, {
    hint: `Give yours in \`baseUrl\`, or in \`providerUrls\` under "${settings.provider}".`,
  });
}

/** `Anthropic`, `Anthropic at https://…` if it is not at its own address, or the address alone. */
export function describeEndpoint(settings: Settings): string {
  const label = findProvider(settings)?.label;
  const address = endpointName(requireAddress(settings));
  if (!label) return address;
  return needsKey(settings) ? label : `${label} at ${address}`;
}

function ownerOf(settings: Settings): Provider | undefined {
  const baseUrl = findAddress(settings);
  return baseUrl ? findProvider({ baseUrl }) : undefined;
}

/** Variables are often set for good, so a change of address must not hand a provider's key away. */
function variablesFor(settings: Settings): string[] {
  const provider = findProvider(settings);
  const address = findAddress(settings);
  const owner = ownerOf(settings);
  // A server that users run themselves is wherever they say that it is.
  const isOwn =
    (owner === provider && (provider?.isLocal || address?.startsWith('https:'))) ||
    (!owner && provider?.isLocal) ||
    (address !== undefined && isLoopback(new URL(address).hostname));
  const takesGeneral = !settings.provider || provider?.name === 'openrouter';
  return [
    ...((isOwn && provider?.keyVariables) || []),
    ...(takesGeneral ? [GENERAL_VARIABLE] : []),
  ];
}

/** The general variable may hold anybody's key, and only OpenRouter's can be told by its form. */
function fitsEndpoint(key: string, settings: Settings): boolean {
  const address = findAddress(settings);
  if (!address) return false;
  if (isLoopback(new URL(address).hostname)) return true;
  if (!key.startsWith('sk-or-')) return !settings.provider;
  const owner = ownerOf(settings);
  return owner
    ? owner.name === 'openrouter' && address.startsWith('https:')
    : settings.dialect === 'openrouter';
}

/** A provider documents several forms of its address, and a key for its usual one is for them all. */
function secretNames(settings: Settings): string[] {
  const address = findAddress(settings);
  const usual = needsKey(settings) && address?.startsWith('https:') && ownerOf(settings)?.address;
  return [...new Set([address, usual].flatMap((each) => (each ? secretName(each) : [])))];
}

/** The endpoint is part of the name, so a change of endpoint cannot send a key elsewhere. */
function secretName(address: string): string {
  return `API key for ${endpointName(address)}`;
}
