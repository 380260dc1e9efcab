import type { AuthContext } from '../../auth/auth-context.ts';
import { cancelled } from '../../auth/redirect.ts';
import { saveUserSetting } from '../../config/save-settings.ts';
import { webAddress } from '../../config/setting.ts';
import { listModels } from '../../model/catalogue.ts';
import { findEndpoint } from '../../model/endpoint.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { printableLine } from '../../platform/printable.ts';
import type { Dialogue } from '../dialogue.ts';
import { setKey, setKeyInBrowser } from './keys.ts';

type Way = (context: AuthContext, dialogue: Dialogue) => Promise<void>;

const LOCAL_SERVERS = [
  { label: 'Ollama (port 11434)', value: 'http://localhost:11434/v1' },
  { label: 'LM Studio (port 1234)', value: 'http://localhost:1234/v1' },
  { label: 'llama-server (port 9931)', value: 'http://localhost:9931/v1' },
  { label: 'Another address', value: 'ask' },
];

/** Offers each way to a model until one has worked (true) or the user gives up (false). */
export async function guideToKey(context: AuthContext, dialogue: Dialogue): Promise<boolean> {
  const { place } = findEndpoint({ settings: context.settings, apiKey: undefined });
  const inBrowser = { label: 'Get a key from OpenRouter in my browser', value: setKeyInBrowser };
  const ways: { label: string; value: Way }[] = [
    { label: 'Paste an API key', value: setKey },
    ...(place === 'openrouter' ? [inBrowser] : []),
    { label: 'Use a model server on this machine', value: useLocalServer },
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

async function useLocalServer(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const { folders, env = process.env } = context;
  const baseUrl = await askForServer(dialogue);
  const access = { settings: { ...context.settings, baseUrl }, folders, apiKey: undefined };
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
  const notes = [
    ...saveUserSetting(folders, 'baseUrl', baseUrl),
    ...saveUserSetting(folders, 'model', model),
  ];
  for (const note of notes) dialogue.say(note);
  dialogue.say('Saved the server and the model in your settings; `hamster config` shows them.');
  for (const variable of ['HAMSTER_BASE_URL', 'HAMSTER_MODEL'].filter((name) => env[name])) {
    dialogue.say(`${variable} is set, and Hamster uses it in place of your settings.`);
  }
}

async function askForServer(dialogue: Dialogue): Promise<string> {
  const chosen = await dialogue.choose('Which server?', LOCAL_SERVERS);
  const answer =
    chosen === 'ask' ? await dialogue.ask('Its address, such as localhost:8080') : chosen;
  const typed = answer?.trim();
  if (!typed) throw cancelled();

  const address = webAddress.safeParse(typed.includes('://') ? typed : `http://${typed}`).data;
  if (!address) {
    throw new HamsterError('That is not an http(s) address.', {
      hint: 'It should look like http://localhost:8080/v1.',
    });
  }
  return new URL(address).pathname === '/' ? new URL('/v1', address).href : address;
}
