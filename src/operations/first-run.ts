/** Guides a user who has no model yet to one: a key that was found, a pasted one, or a local server. */

import { type DetectedProvider, detectProviders } from '../agent/detect-providers.ts';
import { findApiKey } from '../auth/api-key.ts';
import type { AuthContext } from '../auth/auth-context.ts';
import { cancelled } from '../auth/redirect.ts';
import { withProvider } from '../config/change-provider.ts';
import {
  findAddress,
  findProvider,
  OPENROUTER_URL,
  PROVIDERS,
  type Provider,
} from '../config/providers.ts';
import { saveUserSetting } from '../config/save-settings.ts';
import { webAddress } from '../config/setting.ts';
import type { Settings } from '../config/settings.ts';
import { listModels } from '../model/catalogue.ts';
import { describeError, HamsterError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import type { Dialogue, Option } from './dialogue.ts';
import { setKey, setKeyInBrowser } from './keys.ts';

type ModelSetupWay = (context: AuthContext, dialogue: Dialogue) => Promise<void>;

const OVERRIDES = ['HAMSTER_PROVIDER', 'HAMSTER_BASE_URL', 'HAMSTER_MODEL'];

/** Offers each way to a model until one has worked (true) or the user gives up (false). */
export async function guideToKey(context: AuthContext, dialogue: Dialogue): Promise<boolean> {
  const provider = findProvider(context.settings);
  const isUnset = provider?.name === 'openrouter' && !context.settings.provider;
  const inBrowser = { label: 'Get a key from OpenRouter in my browser', value: setKeyInBrowser };
  const ways: Option<ModelSetupWay>[] = [
    ...(isUnset ? await detectProviders(context) : []).map(offer),
    { label: `Paste an API key${provider ? ` from ${provider.label}` : ''}`, value: setKey },
    ...(provider?.name === 'openrouter' ? [inBrowser] : []),
    { label: 'Use a model server on this machine', value: askForServer },
    { label: 'Use another provider', value: askForProvider },
  ];

  while (!dialogue.signal.aborted) {
    const way = await dialogue.choose('How should Hamster reach a model?', ways);
    if (!way) break;
    try {
      await way(context, dialogue);
      return true;
    } catch (error) {
      if (!(error instanceof HamsterError)) throw error;
      dialogue.say(describeError(error));
    }
  }
  return false;
}

function offer(noticed: DetectedProvider): Option<ModelSetupWay> {
  if (noticed.kind === 'key') {
    return {
      label: `Use ${noticed.provider.label}, with the key in ${noticed.variable}`,
      value: (context, dialogue) => useProvider(context, dialogue, noticed.provider),
    };
  }
  return {
    label: `Use ${noticed.provider?.label ?? 'the model server'}, which answers at ${noticed.address}`,
    value: (context, dialogue) => useServer(context, dialogue, noticed.provider ?? noticed.address),
  };
}

async function askForProvider(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const options = PROVIDERS.filter(({ isLocal }) => !isLocal).map(optionOf);
  const provider = await dialogue.choose('Which provider?', options);
  if (!provider) throw cancelled();
  await useProvider(context, dialogue, provider);
}

async function useProvider(
  context: AuthContext,
  dialogue: Dialogue,
  provider: Provider,
): Promise<void> {
  const usual = withProvider(context.settings, provider);
  const example = 'https://NAME.openai.azure.com';
  const baseUrl = findAddress(usual) ? undefined : await askForAddress(dialogue, example);
  const chosen = { ...context, settings: { ...usual, baseUrl: baseUrl ?? usual.baseUrl } };
  const model = provider.defaultModel ? undefined : await askForDeployment(dialogue);
  if (!(await findApiKey(chosen))) await setKey(chosen, dialogue);
  save(context, dialogue, { provider: provider.name, baseUrl, model });
}

async function askForDeployment(dialogue: Dialogue): Promise<string> {
  const name = (await dialogue.ask("The name of your model's deployment"))?.trim();
  if (!name) throw cancelled();
  return name;
}

async function askForServer(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const known = PROVIDERS.filter(({ isLocal }) => isLocal).map((provider) => ({
    label: `${provider.label} (${context.settings.providerUrls[provider.name] ?? provider.address})`,
    value: provider,
  }));
  const other = { label: 'Another address', value: 'ask' as const };
  const chosen = await dialogue.choose<Provider | 'ask'>('Which server?', [...known, other]);
  if (!chosen) throw cancelled();
  if (chosen !== 'ask') return useServer(context, dialogue, chosen);

  const address = await askForAddress(dialogue, 'http://localhost:8080/v1');
  const isBare = new URL(address).pathname === '/';
  await useServer(context, dialogue, isBare ? new URL('/v1', address).href : address);
}

/** `server` is a provider at its own address, or the address of one of unknown kind. */
async function useServer(
  context: AuthContext,
  dialogue: Dialogue,
  server: Provider | string,
): Promise<void> {
  const choice =
    typeof server === 'string'
      ? { provider: undefined, baseUrl: server }
      : { provider: server.name, baseUrl: undefined };
  const settings =
    typeof server === 'string'
      ? { ...context.settings, provider: undefined, baseUrl: server }
      : withProvider(context.settings, server);
  const apiKey = choice.provider && (await findApiKey({ ...context, settings }))?.key;
  const access = { settings, folders: context.folders, apiKey };
  const models = await listModels(access, { signal: dialogue.signal, refresh: true }).catch(
    (error: unknown) => {
      throw dialogue.signal.aborted ? cancelled() : error;
    },
  );
  if (models.length === 0) {
    throw new HamsterError('That server has no model yet.', {
      hint: 'Download one that can call tools, then try again.',
    });
  }

  const options = models.map(({ id }) => ({ label: printableLine(id), value: id }));
  const model = await dialogue.choose('Which model? It must be able to call tools.', options);
  if (!model) throw cancelled();
  save(context, dialogue, { ...choice, model });
}

/** A setting that the choice leaves out is unset, since it was meant for the earlier provider. */
function save(
  { folders, settings, env = process.env }: AuthContext,
  dialogue: Dialogue,
  choice: Partial<Pick<Settings, 'provider' | 'baseUrl' | 'model'>>,
): void {
  const isSet = {
    provider: settings.provider !== undefined,
    baseUrl: settings.baseUrl !== OPENROUTER_URL,
    model: settings.model !== undefined,
  };
  const isSame = choice.provider !== undefined && choice.provider === findProvider(settings)?.name;
  for (const key of ['provider', 'baseUrl', 'model'] as const) {
    if (choice[key] === undefined && (isSame || !isSet[key])) continue;
    for (const note of saveUserSetting(folders, key, choice[key] ?? null)) dialogue.say(note);
  }
  dialogue.say('Saved in your settings; `hamster config` shows them.');
  for (const variable of OVERRIDES.filter((name) => env[name])) {
    dialogue.say(`${variable} is set, and Hamster uses it in place of your settings.`);
  }
}

async function askForAddress(dialogue: Dialogue, example: string): Promise<string> {
  const typed = (await dialogue.ask(`Its address, such as ${example}`))?.trim();
  if (!typed) throw cancelled();
  const whole = typed.includes('://') ? typed : `${new URL(example).protocol}//${typed}`;
  const address = webAddress.safeParse(whole).data;
  if (address) return address;
  throw new HamsterError('That is not an http(s) address.', {
    hint: `It should look like ${example}.`,
  });
}

function optionOf(provider: Provider): Option<Provider> {
  return { label: provider.label, value: provider };
}
