import * as z from 'zod';
import { choice, group, setting, webAddress } from '../setting.ts';

export const OPENROUTER_URL = 'https://openrouter.ai/api/v1';

const seconds = z.number().positive().max(86_400);

export const modelSettings = {
  model: setting(z.string().trim().min(1).optional(), {
    description: 'The model id. By default, the newest Claude Sonnet on OpenRouter.',
    variable: 'HAMSTER_MODEL',
    safeInProject: true,
  }),
  baseUrl: setting(webAddress.default(OPENROUTER_URL), {
    description: 'An OpenAI-compatible endpoint.',
    variable: 'HAMSTER_BASE_URL',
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
  maxOutputTokens: setting(z.int().positive().default(16_384), {
    description: 'The most tokens in one reply, reasoning included.',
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

export function placeOf(hostname: string): 'openrouter' | 'this-machine' | 'elsewhere' {
  if (hostname === new URL(OPENROUTER_URL).hostname || hostname.endsWith('.openrouter.ai')) {
    return 'openrouter';
  }
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname) ? 'this-machine' : 'elsewhere';
}
