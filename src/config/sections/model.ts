import * as z from 'zod';
import { EFFORTS, OPENROUTER_URL, PROVIDER_NAMES, WIRE_FORMATS } from '../providers.ts';
import { choice, group, setting, webAddress } from '../setting.ts';

const seconds = z.number().positive().max(86_400);
const dollars = (): z.ZodOptional<z.ZodNumber> => z.number().nonnegative().optional();

export const modelSettings = {
  provider: setting(choice(PROVIDER_NAMES).optional(), {
    description: 'Who serves the model. By default, the provider that `baseUrl` shows.',
    variable: 'HAMSTER_PROVIDER',
  }),
  model: setting(z.string().trim().min(1).optional(), {
    description: 'The model id. By default, one that suits the provider.',
    variable: 'HAMSTER_MODEL',
    safeInProject: true,
  }),
  effort: setting(choice(EFFORTS).optional(), {
    description: 'How much the model reasons before it answers. By default, the model decides.',
    variable: 'HAMSTER_EFFORT',
    safeInProject: true,
  }),
  baseUrl: setting(webAddress.default(OPENROUTER_URL), {
    description: "The endpoint's address. A named `provider` has its own by default.",
    variable: 'HAMSTER_BASE_URL',
  }),
  wireFormat: setting(choice(['auto', ...WIRE_FORMATS]).default('auto'), {
    description: "The API to speak: chat completions, OpenAI's Responses or Anthropic's Messages.",
  }),
  dialect: setting(choice(['auto', 'openrouter', 'plain']).default('auto'), {
    description: "Whether requests carry OpenRouter's own fields, such as those for caching.",
  }),
  allowDataCollection: setting(z.boolean().default(false), {
    description:
      'Whether OpenRouter may pick a provider that keeps your prompts or trains on them.',
  }),
  contextSize: setting(z.int().min(1024).optional(), {
    description: "The model's context size in tokens. By default, the endpoint is asked.",
  }),
  maxOutputTokens: setting(z.int().positive().optional(), {
    description: "The most tokens in one reply, reasoning included. By default, the model's limit.",
  }),
  price: group({
    input: setting(dollars(), {
      description: 'US dollars for a million tokens of prompt, where the endpoint reports no cost.',
    }),
    output: setting(dollars(), { description: 'US dollars for a million tokens of reply.' }),
    cacheRead: setting(dollars(), {
      description:
        'US dollars for a million tokens read from the cache. By default, `price.input`.',
    }),
    cacheWrite: setting(dollars(), {
      description:
        'US dollars for a million tokens written to the cache. By default, `price.input`.',
    }),
  }),
  request: group({
    attempts: setting(z.int().min(1).max(100).default(5), {
      description: 'How often a model request is tried before Hamster gives up.',
    }),
    retryDelay: setting(seconds.default(0.5), {
      description: 'Seconds before the first retry. Each further wait is twice as long.',
    }),
    firstByteTimeout: setting(seconds.default(180), {
      description: 'Seconds to wait for a reply to start.',
    }),
    idleTimeout: setting(seconds.default(120), {
      description: 'Seconds of silence after which a reply counts as lost.',
    }),
    overallTimeout: setting(seconds.default(900), {
      description: 'Seconds that one whole reply may take.',
    }),
  }),
};

export const providerSettings = {
  providerUrls: setting(z.partialRecord(z.enum(PROVIDER_NAMES), webAddress).default({}), {
    description:
      'By provider, its address if that is not the usual one. `--provider` and `/model` use it.',
  }),
};
