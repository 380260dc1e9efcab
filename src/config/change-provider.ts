/** A model id, an address or a price is right for one provider only, so none outlives a change. */

import { findProvider, OPENROUTER_URL, type Provider, type ProviderName } from './providers.ts';
import { type Settings, settingsSchema } from './settings.ts';

const OF_ONE_PROVIDER =
  /^(provider|baseUrl|model|wireFormat|dialect|contextSize|maxOutputTokens|price\..*|ship\.(worker|reviewer)Model)$/;

/** `settings` for `provider`, at its own address and with its usual model. */
export function withProvider(settings: Settings, { name }: Provider): Settings {
  if (findProvider(settings)?.name === name) return settings;
  const { baseUrl, wireFormat, dialect, price } = settingsSchema.parse({});
  return {
    ...settings,
    ...{ provider: name, baseUrl: settings.providerUrls[name] ?? baseUrl, model: undefined },
    ...{ wireFormat, dialect, price, contextSize: undefined, maxOutputTokens: undefined },
    ship: { ...settings.ship, workerModel: undefined, reviewerModel: undefined },
  };
}

interface ProviderChoice {
  entry: { key: string; variable?: string };
  value: unknown;
  place: string;
}

/** Whom a source of settings was written for. `nobody` is before any has said. */
type IntendedProvider = ProviderName | 'unknown' | 'nobody';

/**
 * Joins the sources of settings, the weakest first, without what they say of another provider than
 * the one that wins. `addresses` keeps where each provider was, for a change back to it.
 */
export function joinForOneProvider<T extends ProviderChoice>(
  sources: readonly T[][],
): { choices: T[]; addresses: Settings['providerUrls'] } {
  const addressees = findIntendedProviders(sources);
  const addresses: Settings['providerUrls'] = {};
  for (const [at, addressee] of addressees.entries()) {
    const address = textOf(sources[at], 'baseUrl');
    if (address && addressee !== 'unknown' && addressee !== 'nobody')
      addresses[addressee] = address;
  }
  if (!sources.some((source) => textOf(source, 'provider'))) {
    return { choices: sources.flat(), addresses };
  }

  const winner = addressees.at(-1);
  const lastAddress = sources.findLastIndex((source) => textOf(source, 'baseUrl'));
  const isForAnother = ({ entry, value, place }: ProviderChoice, at: number): boolean => {
    const addressee = addressees[at];
    if (addressee === winner || !OF_ONE_PROVIDER.test(entry.key)) return false;
    // A variable's address of unknown kind is where a stronger `provider`'s protocol is spoken. A
    // saved one is an endpoint of its own, which must get neither that provider's key nor its prompts.
    if (addressee === 'unknown') return at < lastAddress || place !== entry.variable;
    if (addressee !== 'nobody') return true;
    // A saved id with a slash and no `provider` beside it is OpenRouter's.
    return winner !== 'openrouter' && place !== entry.variable && String(value).includes('/');
  };
  const choices = sources.flatMap((source, at) => source.filter((it) => !isForAnother(it, at)));
  return { choices, addresses };
}

function findIntendedProviders(sources: readonly ProviderChoice[][]): IntendedProvider[] {
  let named: ProviderName | undefined;
  let addressee: IntendedProvider = 'nobody';
  return sources.map((source) => {
    const provider = textOf(source, 'provider')?.toLowerCase() as ProviderName | undefined;
    const baseUrl = textOf(source, 'baseUrl');
    if (!provider && !baseUrl) return addressee;
    const shown = findProvider({ baseUrl: baseUrl ?? OPENROUTER_URL })?.name;
    named = provider ?? (shown && shown !== named ? undefined : named);
    addressee = named ?? shown ?? 'unknown';
    return addressee;
  });
}

function textOf(source: readonly ProviderChoice[] | undefined, key: string): string | undefined {
  const value = source?.find(({ entry }) => entry.key === key)?.value;
  return typeof value === 'string' ? value : undefined;
}
