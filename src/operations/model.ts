/** Changes the model, its provider or its effort in a live session, and saves the choice. */

import { modelWithKey } from '../agent/connect.ts';
import type { Session } from '../agent/session.ts';
import { findApiKey, keyHint, needsKey, requireAddress } from '../auth/api-key.ts';
import type { AuthContext } from '../auth/auth-context.ts';
import { withProvider } from '../config/change-provider.ts';
import { loadSettings } from '../config/load-settings.ts';
import { readPrivateSettings, writePrivateSettings } from '../config/private-settings.ts';
import { type Effort, findAddress, findProvider, type Provider } from '../config/providers.ts';
import { saveProjectSetting } from '../config/save-settings.ts';
import type { Settings } from '../config/settings.ts';
import { listModels, type ModelInfo, nearestModels } from '../model/catalogue.ts';
import { describeError, HamsterError, UsageError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import type { Setup } from '../workspace/setup.ts';
import { askYesOrNo, type Dialogue } from './dialogue.ts';
import { setKey } from './keys.ts';

/** Providers list these beside the models that converse, and do not say which is which. */
const NOT_FOR_CHAT =
  /embed|whisper|tts|dall-e|moderation|transcribe|realtime|imagen|sora|veo-|-ocr/i;

/** `typed` is an id, or words to look for. Without an exact id, the user picks from a list. */
export async function chooseModel(
  session: Session,
  { typed, provider }: { typed: string; provider?: Provider | undefined },
  dialogue: Dialogue,
): Promise<void> {
  const { setup } = session.workspace;
  const target = provider ? withProvider(setup.settings, provider) : setup.settings;
  const context = { settings: target, folders: setup.folders };
  const isSwitch = target !== setup.settings;
  if (isSwitch) await askForMissingKey(context, dialogue);
  const id = await pickModel(typed, session.model.id, context, dialogue);
  if (id === undefined) return;

  const apiKey = (await findApiKey(context))?.key;
  session.choose({ ...changesTo(setup.settings, target), model: id });
  session.model = modelWithKey(setup, apiKey);
  const where = isSwitch ? ` at ${provider?.label}, where this conversation goes on` : '';
  const kept = remember(setup)
    ? 'It is saved as your choice for this project.'
    : 'It holds until you leave, since your settings or variables name another endpoint.';
  dialogue.say(`The model is now ${id}${where}. ${kept}`);
}

/** Undefined leaves it to the model. */
export function chooseEffort(session: Session, effort: Effort | undefined): void {
  const { folders, project } = session.workspace.setup;
  session.choose({ effort });
  saveProjectSetting(folders, project.root, 'effort', effort ?? null);
}

async function askForMissingKey(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const { settings } = context;
  requireAddress(settings);
  if (!needsKey(settings) || (await findApiKey(context))) return;

  const lack = `There is no ${findProvider(settings)?.label} key yet.`;
  const pasted = await dialogue.ask(`${lack} Paste one`, { secret: true });
  if (!pasted?.trim()) throw new HamsterError(lack, { hint: keyHint(settings) });
  await setKey(context, dialogue, pasted);
}

/** The provider and its address go together, even if only one of them differs. */
function changesTo(settings: Settings, target: Settings): Partial<Settings> {
  const { provider, baseUrl } = target;
  const changed = Object.entries(target).filter(
    ([key, value]) => value !== settings[key as keyof Settings],
  );
  return { provider, baseUrl, ...Object.fromEntries(changed) };
}

/** Saves the choice, unless a later start would send that model's id to another endpoint (false). */
function remember({ settings, folders, project }: Setup): boolean {
  const { provider } = settings;
  const before = readPrivateSettings(folders, project.root);
  if (!provider && before.content.settings.provider) return false;
  saveProjectSetting(folders, project.root, 'model', settings.model);
  if (!provider) return true;

  saveProjectSetting(folders, project.root, 'provider', provider);
  const holds = [process.env, {}].every((env) => {
    const later = loadSettings({ projectRoot: project.root, folders, env }).settings;
    return later.provider === provider && findAddress(later) === findAddress(settings);
  });
  if (!holds) writePrivateSettings(before);
  return holds;
}

async function pickModel(
  typed: string,
  currentId: string,
  context: AuthContext,
  dialogue: Dialogue,
): Promise<string | undefined> {
  const models = await loadModels(context, dialogue.signal).catch((error) => {
    if (typed === '' || dialogue.signal.aborted) throw error;
    dialogue.say(describeError(error));
    return undefined;
  });
  if (!models) return (await askYesOrNo(dialogue, `Use ${typed} anyway?`)) ? typed : undefined;
  // A suffix such as `:nitro` picks a route, and is not listed.
  if (models.some(({ id }) => id === typed || typed.startsWith(`${id}:`))) return typed;
  // Azure takes the names of deployments, which it does not list. Nor are aliases always listed.
  const provider = findProvider(context.settings);
  if (typed && (provider?.name === 'azure' || typed === provider?.defaultModel)) return typed;

  const words = typed.toLowerCase().split(/\s+/);
  const matches = models.filter(
    ({ id, name, tools }) =>
      (tools ?? !NOT_FOR_CHAT.test(id)) &&
      words.every((word) => `${id} ${name}`.toLowerCase().includes(word)),
  );
  if (matches.length === 0) throw noMatch(typed, models);
  const isUsual = ({ id }: ModelInfo): number => Number(id === provider?.defaultModel);
  matches.sort((a, b) => isUsual(b) - isUsual(a));
  const prices = matches.some((match) => match.prices) ? ' Prices are per million tokens.' : '';
  const options = matches.map((match) => ({ label: describeModel(match), value: match.id }));
  return dialogue.choose(`Which model? It is ${currentId} now.${prices}`, options);
}

async function loadModels(context: AuthContext, signal: AbortSignal): Promise<ModelInfo[]> {
  const found = await findApiKey(context);
  return listModels({ ...context, apiKey: found?.key }, { signal });
}

function noMatch(typed: string, models: ModelInfo[]): UsageError {
  if (typed === '') return new UsageError('This endpoint lists no model that can use tools.');
  const near = nearestModels(typed, models);
  const hint =
    near.length > 0
      ? `Did you mean ${near.join(' or ')}?`
      : '/model lists them all, and /model --provider switches provider.';
  return new UsageError(`No model that can use tools matches "${typed}".`, hint);
}

function describeModel({ id, prices, contextSize }: ModelInfo): string {
  const dollars = (amount: number): string => `$${Number(amount.toPrecision(3))}`;
  const parts = [printableLine(id)];
  if (prices) parts.push(`${dollars(prices.prompt)} in, ${dollars(prices.completion)} out`);
  if (contextSize) parts.push(`${Math.round(contextSize / 1000)}k context`);
  return parts.join('  ');
}
