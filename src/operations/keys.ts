/** Checks, stores and removes API keys. Load the settings again after any of these. */

import {
  endpointName,
  findKeyVariable,
  keyHint,
  needsKey,
  readKey,
  removeApiKey,
  requireAddress,
  saveApiKey,
} from '../auth/api-key.ts';
import type { AuthContext } from '../auth/auth-context.ts';
import { obtainKey } from '../auth/key-exchange.ts';
import { cancelled } from '../auth/redirect.ts';
import { findProvider, PROVIDERS } from '../config/providers.ts';
import { listModelsIfAny } from '../model/catalogue.ts';
import { fetchKeyInfo } from '../model/key-info.ts';
import { ModelError } from '../model/model.ts';
import { KEY_STAND_IN } from '../platform/api-keys.ts';
import { HamsterError, UsageError } from '../platform/errors.ts';
import { browserOf } from './browser.ts';
import type { Dialogue } from './dialogue.ts';

/** Amounts are in US dollars. Only OpenRouter tells them, and `remaining` only of a key with a cap. */
export type KeyCheck =
  | { status: 'accepted'; used?: number; remaining?: number | undefined }
  | { status: 'rejected' }
  | { status: 'unchecked'; reason: string };

/** Checks a key and stores it for the endpoint in use. Asks for it unless it is `given`. */
export async function setKey(
  context: AuthContext,
  dialogue: Dialogue,
  given?: string,
): Promise<void> {
  const endpoint = endpointName(requireAddress(context.settings));
  const pasted = given || (await dialogue.ask(`API key for ${endpoint}`, { secret: true }));
  if (!pasted?.trim()) throw cancelled();
  const key = readKey(pasted);
  refuseOthersKey(key, context);

  const check = await askAboutKey(context, key, dialogue.signal);
  if (check.status === 'rejected') {
    throw new HamsterError(`${endpoint} rejected that key, so it was not stored.`, {
      hint: 'Check that you copied all of it, and that it has not been revoked.',
    });
  }

  const { place, notice } = await saveApiKey(context, key);
  const verdict = check.status === 'accepted' ? 'The key works' : 'The key was not checked';
  dialogue.say(`${verdict}. It is stored${place === 'keychain' ? ' in the keychain' : ''}.`);
  if (check.status === 'unchecked') dialogue.say(check.reason);
  if (notice) dialogue.say(notice);
  warnOfVariable(context, dialogue);
}

/** Has OpenRouter make a key in the user's browser, and stores it. */
export async function setKeyInBrowser(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const provider = findProvider(context.settings);
  if (provider && provider.name !== 'openrouter') {
    const message = `Only OpenRouter makes a key in the browser, and the provider is ${provider.label}.`;
    throw new UsageError(message, keyHint(context.settings));
  }
  const key = await obtainKey(requireAddress(context.settings), browserOf(context, dialogue));
  await setKey(context, dialogue, key);
}

export async function removeKey(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const endpoint = endpointName(requireAddress(context.settings));
  const removed = await removeApiKey(context);
  dialogue.say(`${removed ? 'Removed the key' : 'No key is stored'} for ${endpoint}.`);
  if (removed?.notice) dialogue.say(removed.notice);
  warnOfVariable(context, dialogue);
}

export async function askAboutKey(
  { settings, folders }: AuthContext,
  apiKey: string,
  signal: AbortSignal,
): Promise<KeyCheck> {
  try {
    const info = await fetchKeyInfo({ settings, apiKey }, signal);
    if (info) return { status: 'accepted', used: info.used, remaining: info.remaining };
    // A local server, and OpenRouter, list their models to anybody.
    const provider = findProvider(settings);
    const guardsList = provider && !provider.isLocal && provider.name !== 'openrouter';
    const access = { settings, folders, apiKey };
    if (guardsList && (await listModelsIfAny(access, { signal, refresh: true })).length > 0) {
      return { status: 'accepted' };
    }
    return { status: 'unchecked', reason: 'This endpoint has no way to check a key.' };
  } catch (error) {
    if (signal.aborted) throw cancelled();
    if (!(error instanceof ModelError)) throw error;
    if (error.kind === 'wrong-key') return { status: 'rejected' };
    // Some servers quote the key in their complaints.
    return { status: 'unchecked', reason: error.message.replaceAll(apiKey, KEY_STAND_IN) };
  }
}

/** Checking a key sends it, so one that is plainly another provider's must not get that far. */
function refuseOthersKey(key: string, { settings }: AuthContext): void {
  const owner = PROVIDERS.find(({ keyPrefixes }) => keyPrefixes?.some((it) => key.startsWith(it)));
  const provider = findProvider(settings);
  if (!owner || owner === provider || !needsKey(settings)) return;
  throw new HamsterError(
    `That is a key of ${owner.label}'s, so it was not sent to ${provider?.label}.`,
    {
      hint: `\`hamster set-key --provider ${owner.name}\` stores it, and \`--provider ${owner.name}\` uses it.`,
    },
  );
}

function warnOfVariable(context: AuthContext, dialogue: Dialogue): void {
  const name = findKeyVariable(context)?.name;
  if (name) dialogue.say(`${name} is set, and Hamster uses it in place of any stored key.`);
}
