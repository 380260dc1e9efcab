/** Where requests go, in which wire format and with which key. */

import { keyHint, needsKey } from '../auth/api-key.ts';
import type { Folders } from '../config/folders.ts';
import {
  findAddress,
  findProvider,
  isLoopback,
  type Provider,
  type WireFormat,
} from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';
import { ModelError } from './model.ts';

/** What it takes to reach a model. Local servers need no key. */
export interface ModelAccess {
  settings: Settings;
  apiKey: string | undefined;
  folders: Folders;
}

export interface Endpoint {
  /** Undefined for an endpoint of unknown kind. */
  provider: Provider | undefined;
  wireFormat: WireFormat;
  /** What `/models` or a wire format's path is added to. Empty if Azure has no address yet. */
  url: string;
  /** Sent with every request, such as Azure's `api-version`. */
  query: Record<string, string>;
  /** For messages: it holds no password or query that the address may have. */
  name: string;
  apiKey: string | undefined;
  keyHint: string;
  /** Whether the address is a company's own, not a local server's or a gateway's. */
  isHosted: boolean;
  /** The model for a user who names none, if that is known without asking. */
  defaultModel: string | undefined;
  place: 'openrouter' | 'this-machine' | 'elsewhere';
}

const ENDINGS: [RegExp, WireFormat][] = [
  [/\/chat\/completions$/, 'chat'],
  [/\/responses$/, 'responses'],
  [/\/messages$/, 'messages'],
];

const DEPLOYMENT = /\/openai\/deployments\/([^/]+)$/;
/** Azure's last dated version that is not a preview. A deployment's address needs one. */
const AZURE_VERSION = '2024-10-21';
const ANTHROPIC_VERSION = '2023-06-01';

export function findEndpoint({ settings, apiKey }: Omit<ModelAccess, 'folders'>): Endpoint {
  const provider = findProvider(settings);
  const address = findAddress(settings);
  const known = {
    provider,
    apiKey: apiKey?.trim() || undefined,
    keyHint: keyHint(settings),
    isHosted: needsKey(settings),
  };
  if (address === undefined) {
    const nowhere = { url: '', query: {}, defaultModel: undefined, place: 'elsewhere' } as const;
    return { ...known, ...nowhere, name: provider?.label ?? '', wireFormat: 'responses' };
  }

  const url = new URL(address);
  const { path, wireFormat } = readPath(url, provider, settings.wireFormat);
  const query = readQuery(url, path, provider);
  Object.assign(url, { pathname: path, search: '', hash: '' });
  const machine = isLoopback(url.hostname) ? 'this-machine' : 'elsewhere';
  return {
    ...known,
    wireFormat,
    query,
    url: url.href.replace(/\/$/, ''),
    name: known.isHosted && provider ? provider.label : url.origin + path,
    defaultModel: DEPLOYMENT.exec(path)?.[1] ?? provider?.defaultModel,
    place: provider?.name === 'openrouter' ? 'openrouter' : machine,
  };
}

/** Providers document an address as a host, as the root of the API, or as a whole request's. */
function readPath(
  url: URL,
  provider: Provider | undefined,
  wanted: Settings['wireFormat'],
): { path: string; wireFormat: WireFormat } {
  const whole = url.pathname.replace(/\/+$/, '');
  const [ending, named] = ENDINGS.find(([pattern]) => pattern.test(whole)) ?? [];
  const given = ending ? whole.replace(ending, '') : whole;
  const path = completePath(given, provider, url.searchParams.has('api-version') && !!named);

  const wireFormat = wanted === 'auto' ? usualWireFormat(path, provider, named) : wanted;
  if (wireFormat === 'responses') return { path: outOfDeployment(path), wireFormat };
  const lacksVersion = wireFormat === 'messages' && !path.endsWith('/v1');
  return { path: lacksVersion ? `${path}/v1` : path, wireFormat };
}

function completePath(path: string, provider: Provider | undefined, isDated: boolean): string {
  if (provider?.name === 'azure') {
    return isDated || !/^(\/openai)?$/.test(path) ? path : '/openai/v1';
  }
  if (!provider?.address) return path;
  const usual = new URL(provider.address).pathname;
  const isOllamasOwnApi = provider.name === 'ollama' && path === '/api';
  return usual.startsWith(`${path}/`) || isOllamasOwnApi ? usual : path;
}

function usualWireFormat(
  path: string,
  provider: Provider | undefined,
  named: WireFormat | undefined,
): WireFormat {
  if (named && named !== 'chat') return named;
  if (/\/anthropic(\/v1)?$/.test(path)) return 'messages';
  // OpenAI's and Anthropic's chat completions lack reasoning with tools, or caching.
  const hasOnlyChat = DEPLOYMENT.test(path) || (named === 'chat' && !path.endsWith('/v1'));
  return hasOnlyChat ? 'chat' : (provider?.wireFormat ?? 'chat');
}

function outOfDeployment(address: string): string {
  return address.replace(DEPLOYMENT, '/openai/v1');
}

function readQuery(url: URL, path: string, provider: Provider | undefined): Endpoint['query'] {
  const query = Object.fromEntries(url.searchParams);
  if (DEPLOYMENT.test(path)) return { 'api-version': AZURE_VERSION, ...query };
  return provider?.name === 'azure' && path.endsWith('/v1') ? withoutDatedVersion(query) : query;
}

/** Azure's `/openai/v1` refuses the versions of its older addresses. */
function withoutDatedVersion(query: Endpoint['query']): Endpoint['query'] {
  const { 'api-version': version, ...rest } = query;
  return /^\d/.test(version ?? '') ? rest : query;
}

/** The same server's Responses API. */
export function withResponses(endpoint: Endpoint): Endpoint {
  const url = outOfDeployment(endpoint.url);
  const query = url === endpoint.url ? endpoint.query : withoutDatedVersion(endpoint.query);
  return { ...endpoint, wireFormat: 'responses', url, query };
}

/** The headers of every request, with the key. */
export function headersFor({ provider, wireFormat, apiKey }: Endpoint): Record<string, string> {
  const isMessages = wireFormat === 'messages';
  const common = {
    'user-agent': 'hamster-agent',
    ...(isMessages && { 'anthropic-version': ANTHROPIC_VERSION }),
  };
  if (!apiKey) return common;
  const bearer = { authorization: `Bearer ${apiKey}` };
  if (!isMessages) {
    const header = provider?.quirks?.keyHeader;
    return { ...common, ...(header ? { [header]: apiKey } : bearer) };
  }
  // Of the other servers of Anthropic's API, some read one header and some the other.
  const readsOnlyItsOwn = provider?.name === 'anthropic' || provider?.name === 'azure';
  return { ...common, 'x-api-key': apiKey, ...(!readsOnlyItsOwn && bearer) };
}

/** Fails before anything is sent if the address or the key cannot possibly work. */
export function checkKey(endpoint: Endpoint): void {
  const { apiKey, url, name } = endpoint;
  if (!url) {
    throw new ModelError('wrong-endpoint', `${name} needs the address of your resource.`, {
      hint: 'Set HAMSTER_BASE_URL or `baseUrl` to https://RESOURCE.openai.azure.com.',
    });
  }
  // At another address, a gateway may add the key.
  if (apiKey === undefined && endpoint.isHosted) {
    throw new ModelError('no-key', `There is no ${name} key yet.`, { hint: endpoint.keyHint });
  }
  if (apiKey !== undefined && /[^ -~]/.test(apiKey)) {
    const message = 'The API key holds a line break or another character that no key has.';
    throw new ModelError('wrong-key', message, { hint: endpoint.keyHint });
  }
}

/**
 * Whether to send OpenRouter's own fields, which strict servers reject. At another address, only an
 * id that no local server can have shows a proxy: `qwen/…` and `openai/…` are LM Studio's ids too.
 */
export function speaksOpenRouter(
  { provider }: Endpoint,
  modelId: string,
  dialect: Settings['dialect'],
): boolean {
  if (provider && !provider.isLocal) return provider.name === 'openrouter' && dialect !== 'plain';
  return dialect === 'auto' ? /^(~|anthropic\/)/i.test(modelId) : dialect === 'openrouter';
}
