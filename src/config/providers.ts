/** The providers that Hamster knows by name, and how each differs from the others. */

export const OPENROUTER_URL = 'https://openrouter.ai/api/v1';

export const WIRE_FORMATS = ['chat', 'responses', 'messages'] as const;
export type WireFormat = (typeof WIRE_FORMATS)[number];

export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export const PROVIDER_NAMES = [
  'openrouter',
  'anthropic',
  'openai',
  'azure',
  'gemini',
  'deepseek',
  'mistral',
  'groq',
  'ollama',
  'llama.cpp',
  'lm-studio',
  'vllm',
] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export interface Provider {
  name: ProviderName;
  label: string;
  /** Azure has none: each customer has an address of their own, given in `baseUrl`. */
  address?: string;
  /** Matches the host, with its port, of an address that can only be this provider's. */
  host?: RegExp;
  wireFormat: WireFormat;
  /** The variables that may hold its key. The first is the usual one. */
  keyVariables: readonly string[];
  /** How its keys begin, if that tells them from others'. Such a key is stored for no other provider. */
  keyPrefixes?: readonly string[];
  /** The page where keys are made. */
  keysUrl?: string;
  /** A server that users run themselves. It needs no key. */
  isLocal: boolean;
  /** With none, the model is picked from the server's list, or must be named. */
  defaultModel?: string;
  quirks?: Quirks;
  /** More, for the models whose ids match. A later entry wins. */
  modelQuirks?: ModelQuirks;
}

type ModelQuirks = readonly [RegExp, Quirks][];

/** Where a provider departs from its wire format as that is usually served. */
export interface Quirks {
  /** The header for the key, if it is not the wire format's usual one. */
  keyHeader?: string;
  /** The efforts that it takes. Any other becomes the nearest of these, if there are any. */
  efforts?: readonly Effort[];
  /** Its list of models tells which of them take an effort at all. */
  listsReasoning?: true;
  /** It refuses `max_tokens` for models that reason. */
  outputLimitField?: 'max_completion_tokens';
  /** It reports usage unasked, and refuses fields that it does not know. */
  refusesStreamOptions?: true;
  /** The only tool call ids that it takes. */
  callIds?: RegExp;
  /** It refuses a user's message straight after another, or after a tool's result. */
  needsAlternatingRoles?: true;
  /** Fields that each assistant message must have, with the values for one that lacks them. */
  messageDefaults?: Record<string, unknown>;
  /** The same for the first tool call of a message. */
  callDefaults?: Record<string, unknown>;
  /** It takes only a part of JSON Schema for a tool's parameters. */
  needsPlainSchemas?: true;
  /** Its reasoning is turned off by a `thinking` field, not by an effort. */
  hasThinkingSwitch?: true;
  /** It takes a number of tokens for thinking, not an effort. */
  needsThinkingBudget?: true;
  refusesSummaries?: true;
  refusesEncryptedReasoning?: true;
}

/** Mistral's form, which every other provider takes too. */
export const NINE_CHARACTERS = /^[a-zA-Z\d]{9}$/;

/** Google documents this value for calls that another model made. */
export const STAND_IN_SIGNATURE = {
  extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } },
};

const OPENAI_QUIRKS: Quirks = { outputLimitField: 'max_completion_tokens', callIds: /^.{1,40}$/ };

const OPENAI_MODELS: ModelQuirks = [
  [/^gpt-(5\.|[6-9])/, { efforts: ['none', 'low', 'medium', 'high', 'xhigh', 'max'] }],
  [/^gpt-[34]/, { efforts: [], refusesSummaries: true, refusesEncryptedReasoning: true }],
];

/** An alias that OpenRouter moves to each new release, so it cannot go stale. */
export const OPENROUTER_MODEL = '~anthropic/claude-sonnet-latest';

const LOOPBACK = String.raw`(localhost|127(\.\d+){3}|\[::1\])`;

export const PROVIDERS: readonly Provider[] = [
  {
    name: 'openrouter',
    label: 'OpenRouter',
    address: OPENROUTER_URL,
    host: /(^|\.)openrouter\.ai$/,
    wireFormat: 'chat',
    keyVariables: ['OPENROUTER_API_KEY'],
    keyPrefixes: ['sk-or-'],
    keysUrl: 'https://openrouter.ai/keys',
    isLocal: false,
    defaultModel: OPENROUTER_MODEL,
    modelQuirks: [
      [/^~?anthropic\//, { callIds: /^[\w-]+$/ }],
      [/^~?openai\/gpt-[^o]/, { callIds: OPENAI_QUIRKS.callIds }],
    ],
  },
  {
    name: 'anthropic',
    label: 'Anthropic',
    address: 'https://api.anthropic.com/v1',
    host: /^api\.anthropic\.com$/,
    wireFormat: 'messages',
    keyVariables: ['ANTHROPIC_API_KEY'],
    keyPrefixes: ['sk-ant-'],
    keysUrl: 'https://platform.claude.com/settings/keys',
    isLocal: false,
    defaultModel: 'claude-sonnet-5-5',
    modelQuirks: [
      [
        /^claude-(fable|mythos|[a-z]+-(5-[5-9]|[6-9]))/,
        { efforts: ['low', 'medium', 'high', 'xhigh', 'max'] },
      ],
      [/^claude-(3|[a-z]+-4(-[0-5])?(-\d{8})?$)/, { needsThinkingBudget: true }],
    ],
  },
  {
    name: 'openai',
    label: 'OpenAI',
    address: 'https://api.openai.com/v1',
    host: /(^|\.)api\.openai\.com$/,
    wireFormat: 'responses',
    keyVariables: ['OPENAI_API_KEY'],
    keyPrefixes: ['sk-proj-', 'sk-svcacct-'],
    keysUrl: 'https://platform.openai.com/api-keys',
    isLocal: false,
    defaultModel: 'gpt-5.6-terra',
    quirks: OPENAI_QUIRKS,
    modelQuirks: OPENAI_MODELS,
  },
  {
    name: 'azure',
    label: 'Azure OpenAI',
    host: /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/,
    wireFormat: 'responses',
    keyVariables: ['AZURE_OPENAI_API_KEY'],
    keysUrl: 'https://ai.azure.com',
    isLocal: false,
    quirks: { ...OPENAI_QUIRKS, keyHeader: 'api-key' },
    modelQuirks: OPENAI_MODELS,
  },
  {
    name: 'gemini',
    label: 'Gemini',
    address: 'https://generativelanguage.googleapis.com/v1beta/openai',
    host: /^generativelanguage\.googleapis\.com$/,
    wireFormat: 'chat',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    keyPrefixes: ['AIza'],
    keysUrl: 'https://aistudio.google.com/apikey',
    isLocal: false,
    defaultModel: 'gemini-flash-latest',
    quirks: {
      efforts: ['low', 'medium', 'high'],
      callDefaults: STAND_IN_SIGNATURE,
      needsPlainSchemas: true,
    },
    modelQuirks: [[/gemini-2\.5-flash/, { efforts: ['none', 'low', 'medium', 'high'] }]],
  },
  {
    name: 'deepseek',
    label: 'DeepSeek',
    address: 'https://api.deepseek.com/v1',
    host: /^api\.deepseek\.com$/,
    wireFormat: 'chat',
    keyVariables: ['DEEPSEEK_API_KEY'],
    keysUrl: 'https://platform.deepseek.com/api_keys',
    isLocal: false,
    defaultModel: 'deepseek-v4-pro',
    quirks: {
      efforts: ['none', 'low', 'high', 'max'],
      messageDefaults: { reasoning_content: '' },
      hasThinkingSwitch: true,
    },
  },
  {
    name: 'mistral',
    label: 'Mistral',
    address: 'https://api.mistral.ai/v1',
    host: /^(api|codestral)\.mistral\.ai$/,
    wireFormat: 'chat',
    keyVariables: ['MISTRAL_API_KEY'],
    keysUrl: 'https://console.mistral.ai/api-keys',
    isLocal: false,
    defaultModel: 'mistral-medium-latest',
    quirks: {
      efforts: ['none', 'high'],
      listsReasoning: true,
      refusesStreamOptions: true,
      callIds: NINE_CHARACTERS,
      needsAlternatingRoles: true,
    },
  },
  {
    name: 'groq',
    label: 'Groq',
    address: 'https://api.groq.com/openai/v1',
    host: /^api\.groq\.com$/,
    wireFormat: 'chat',
    keyVariables: ['GROQ_API_KEY'],
    keyPrefixes: ['gsk_'],
    keysUrl: 'https://console.groq.com/keys',
    isLocal: false,
    defaultModel: 'openai/gpt-oss-120b',
    quirks: { efforts: ['low', 'medium', 'high'], outputLimitField: 'max_completion_tokens' },
    modelQuirks: [[/llama-/, { efforts: [] }]],
  },
  {
    name: 'ollama',
    label: 'Ollama',
    address: 'http://localhost:11434/v1',
    host: new RegExp(`^${LOOPBACK}:11434$`),
    wireFormat: 'chat',
    keyVariables: [],
    isLocal: true,
    quirks: { efforts: ['none', 'low', 'medium', 'high'] },
  },
  {
    name: 'llama.cpp',
    label: 'llama.cpp',
    address: 'http://localhost:9931/v1',
    host: new RegExp(`^${LOOPBACK}:9931$`),
    wireFormat: 'chat',
    keyVariables: ['LLAMA_API_KEY'],
    isLocal: true,
  },
  {
    name: 'lm-studio',
    label: 'LM Studio',
    address: 'http://localhost:1234/v1',
    host: new RegExp(`^${LOOPBACK}:1234$`),
    wireFormat: 'chat',
    keyVariables: ['LM_API_TOKEN'],
    isLocal: true,
    quirks: { efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh'] },
  },
  {
    // Too many other servers use its port for that to show anything.
    name: 'vllm',
    label: 'vLLM',
    address: 'http://localhost:8000/v1',
    wireFormat: 'chat',
    keyVariables: ['VLLM_API_KEY'],
    isLocal: true,
    quirks: { efforts: ['none', 'low', 'medium', 'high'] },
  },
];

interface ProviderSettings {
  provider?: ProviderName | undefined;
  baseUrl: string;
}

/** The named provider, or else the one that `baseUrl` shows. Undefined for an unknown endpoint. */
export function findProvider({ provider, baseUrl }: ProviderSettings): Provider | undefined {
  return provider ? PROVIDERS.find(({ name }) => name === provider) : providerAt(baseUrl);
}

/**
 * Where requests go: `baseUrl`, unless that is at another company than the named provider, as its
 * default is. So one provider's key never reaches another. Undefined if Azure has no address yet.
 */
export function findAddress(settings: ProviderSettings): string | undefined {
  const provider = findProvider(settings);
  const owner = providerAt(settings.baseUrl);
  return owner && owner !== provider && !owner.isLocal ? provider?.address : settings.baseUrl;
}

export function isLoopback(hostname: string): boolean {
  return new RegExp(`^${LOOPBACK}$`).test(hostname);
}

function providerAt(address: string): Provider | undefined {
  const { host } = new URL(address);
  return PROVIDERS.find((provider) => provider.host?.test(host));
}
