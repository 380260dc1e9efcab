/**
 * Sizes and list prices of the models whose providers state none. The figures are from LiteLLM
 * 1.115.1's model data, of December 2026. Where a price varies by the hour, or a discount was about
 * to end, this has the higher one, so that a limit on cost holds.
 */

import type { ProviderName } from '../config/providers.ts';
import type { LongPrompt, Prices } from './prices.ts';

/** Sizes in tokens, and prices in US dollars for a million tokens. */
type ModelRow = [
  contextSize: number,
  outputLimit: number,
  input: number,
  output: number,
  cacheRead: number,
  cacheWrite: number,
  longPrompt?: LongPrompt,
];

const OVER_100K: LongPrompt = { above: 100_000, input: 5, output: 5 };
const OVER_200K: LongPrompt = { above: 200_000, input: 2, output: 1.5 };
const OVER_272K: LongPrompt = { above: 272_000, input: 2, output: 1.5 };

const MODELS: Partial<Record<ProviderName, Record<string, ModelRow>>> = {
  anthropic: {
    'claude-fable-5': [1_000_000, 128_000, 10, 50, 1, 12.5],
    'claude-fable-5-1': [1_000_000, 128_000, 10, 50, 0.25, 12.5],
    'claude-fable-5-2': [1_000_000, 128_000, 8, 40, 0.2, 10],
    'claude-opus-4-5': [200_000, 64_000, 5, 25, 0.5, 6.25],
    'claude-opus-4-6': [1_000_000, 128_000, 5, 25, 0.5, 6.25],
    'claude-opus-4-7': [1_000_000, 128_000, 5, 25, 0.5, 6.25],
    'claude-opus-4-8': [1_000_000, 128_000, 5, 25, 0.5, 6.25],
    'claude-opus-5': [1_000_000, 128_000, 5, 25, 0.5, 6.25],
    'claude-opus-5-5': [1_000_000, 128_000, 4, 20, 0.2, 5],
    'claude-sonnet-4-5': [200_000, 64_000, 3, 15, 0.3, 3.75],
    'claude-sonnet-4-6': [1_000_000, 128_000, 3, 15, 0.3, 3.75],
    'claude-sonnet-5': [1_000_000, 128_000, 2, 10, 0.2, 2.5],
    'claude-sonnet-5-5': [1_000_000, 128_000, 2, 10, 0.1, 2.5],
    'claude-haiku-4-5': [200_000, 64_000, 1, 5, 0.1, 1.25],
    'claude-haiku-5-5': [1_000_000, 128_000, 0.1, 0.5, 0.01, 0.125, OVER_100K],
  },
  openai: {
    'gpt-4o': [128_000, 16_384, 2.5, 10, 1.25, 2.5],
    'gpt-4o-mini': [128_000, 16_384, 0.15, 0.6, 0.075, 0.15],
    'gpt-4.1': [1_047_576, 32_768, 2, 8, 0.5, 2],
    'gpt-4.1-mini': [1_047_576, 32_768, 0.4, 1.6, 0.1, 0.4],
    o3: [200_000, 100_000, 2, 8, 0.5, 2],
    'o4-mini': [200_000, 100_000, 1.1, 4.4, 0.275, 1.1],
    'gpt-5': [272_000, 128_000, 1.25, 10, 0.125, 1.25],
    'gpt-5-mini': [272_000, 128_000, 0.25, 2, 0.025, 0.25],
    'gpt-5.1': [272_000, 128_000, 1.25, 10, 0.125, 1.25],
    'gpt-5.2': [272_000, 128_000, 1.75, 14, 0.175, 1.75],
    'gpt-5.3-codex': [272_000, 128_000, 1.75, 14, 0.175, 1.75],
    'gpt-5.4': [1_050_000, 128_000, 2.5, 15, 0.25, 2.5, OVER_272K],
    'gpt-5.4-mini': [272_000, 128_000, 0.75, 4.5, 0.075, 0.75],
    'gpt-5.4-nano': [272_000, 128_000, 0.2, 1.25, 0.02, 0.2],
    'gpt-5.5': [1_050_000, 128_000, 5, 30, 0.5, 5, OVER_272K],
    'gpt-5.6': [922_000, 128_000, 5, 30, 0.5, 6.25, OVER_272K],
    'gpt-5.6-sol': [922_000, 128_000, 5, 30, 0.5, 6.25, OVER_272K],
    'gpt-5.6-terra': [922_000, 128_000, 2, 12, 0.2, 2.5, OVER_272K],
    'gpt-5.6-luna': [922_000, 128_000, 0.2, 1.2, 0.02, 0.25, OVER_272K],
    'gpt-6-astra': [922_000, 128_000, 10, 50, 1, 12.5, OVER_272K],
    'gpt-6-sol': [922_000, 128_000, 2, 10, 0.2, 2.5, OVER_272K],
    'gpt-6-luna': [922_000, 128_000, 0.1, 0.5, 0.01, 0.125, OVER_272K],
    'gpt-6.1-sol': [922_000, 128_000, 2, 10, 0.1, 2.5, OVER_272K],
    'gpt-6.1-terra': [922_000, 128_000, 1, 5, 0.05, 1.25, OVER_272K],
    'gpt-6.2-astra': [922_000, 128_000, 8, 40, 0.4, 10, OVER_272K],
    'gpt-6.2-sol': [922_000, 128_000, 2, 10, 0.1, 2.5, OVER_272K],
    'gpt-6.3-astra': [922_000, 128_000, 8, 40, 0.4, 10, OVER_272K],
  },
  gemini: {
    'gemini-2.5-pro': [1_048_576, 65_536, 1.25, 10, 0.125, 1.25, OVER_200K],
    'gemini-2.5-flash': [1_048_576, 65_536, 0.3, 2.5, 0.03, 0.3],
    'gemini-2.5-flash-lite': [1_048_576, 65_536, 0.1, 0.4, 0.01, 0.1],
    'gemini-3-flash-preview': [1_048_576, 65_536, 0.5, 3, 0.05, 0.5],
    'gemini-3.1-pro-preview': [1_048_576, 65_536, 2, 12, 0.2, 2, OVER_200K],
    'gemini-3.1-flash-lite': [1_048_576, 65_536, 0.25, 1.5, 0.025, 0.25],
    'gemini-3.5-flash': [1_048_576, 65_536, 1.5, 9, 0.15, 1.5],
    'gemini-3.5-flash-lite': [1_048_576, 65_536, 0.3, 2.5, 0.03, 0.3],
    'gemini-3.6-flash': [1_048_576, 65_536, 1.5, 7.5, 0.15, 1.5],
    'gemini-3.7-flash': [1_048_576, 65_536, 1.5, 7.5, 0.15, 1.5],
    'gemini-3.8-flash': [1_048_576, 65_536, 1.5, 7.5, 0.15, 1.5],
    'gemini-4-carbon': [1_048_576, 1_048_576, 4, 20, 0.2, 4],
    'gemini-4-hydrogen': [1_048_576, 1_048_576, 1.5, 7.5, 0.075, 1.5],
    'gemini-4-neon': [1_048_576, 1_048_576, 3, 15, 0.15, 3],
    'gemini-pro-latest': [1_048_576, 65_536, 2, 12, 0.2, 2, OVER_200K],
    'gemini-flash-latest': [1_048_576, 65_536, 1.5, 7.5, 0.15, 1.5],
    'gemini-flash-lite-latest': [1_048_576, 65_536, 0.3, 2.5, 0.03, 0.3],
  },
  deepseek: {
    'deepseek-flash': [1_000_000, 393_216, 0.3, 1.2, 0.006, 0.3],
    'deepseek-v4-flash': [1_000_000, 393_216, 0.3, 1.2, 0.006, 0.3],
    'deepseek-v4-pro': [1_000_000, 393_216, 1.32, 3.96, 0.044, 1.32],
  },
  mistral: {
    'mistral-large-latest': [1_048_576, 1_048_576, 0.7, 2.1, 0.07, 0.7],
    'mistral-large-4': [1_048_576, 1_048_576, 0.7, 2.1, 0.07, 0.7],
    'mistral-large-2512': [262_144, 262_144, 0.5, 1.5, 0.05, 0.5],
    'mistral-medium-latest': [262_144, 262_144, 1.5, 7.5, 0.15, 1.5],
    'mistral-medium-3-5': [262_144, 262_144, 1.5, 7.5, 0.15, 1.5],
    'mistral-medium-2604': [262_144, 262_144, 1.5, 7.5, 0.15, 1.5],
    'mistral-small-latest': [262_144, 262_144, 0.15, 0.6, 0.015, 0.15],
    'mistral-small-2603': [262_144, 262_144, 0.15, 0.6, 0.015, 0.15],
    'codestral-latest': [128_000, 128_000, 0.3, 0.9, 0.03, 0.3],
  },
  groq: {
    'openai/gpt-oss-120b': [131_072, 65_536, 0.33, 0.71, 0.165, 0.33],
    'openai/gpt-oss-20b': [131_072, 65_536, 0.17, 0.36, 0.09, 0.17],
    'qwen/qwen3.8-27b': [131_072, 16_384, 0.8, 4, 0.8, 0.8],
  },
};

/** Models that nobody can run for themselves, by the provider that makes them. */
const CLOSED_MODELS: [RegExp, ProviderName][] = [
  [/^claude-/, 'anthropic'],
  [/^(gpt-\d|o\d\b)/, 'openai'],
  [/^gemini-/, 'gemini'],
];

export interface KnownModel {
  contextSize: number;
  outputLimit: number;
  prices: Prices;
}

/** With no provider, only a closed model is known: its name shows a proxy in front of its maker. */
export function findKnownModel(
  provider: ProviderName | undefined,
  modelId: string,
): KnownModel | undefined {
  const seller = provider === 'azure' || provider === undefined ? makerOf(modelId) : provider;
  const rows = Object.entries((seller && MODELS[seller]) ?? {});
  const row = rows.find(([id]) => id === modelId || id === plainId(modelId))?.[1];
  if (!row) return undefined;
  const [contextSize, outputLimit, input, output, cacheRead, cacheWrite, longPrompt] = row;
  return { contextSize, outputLimit, prices: { input, output, cacheRead, cacheWrite, longPrompt } };
}

/** The provider that makes a closed model. Undefined for any other model. */
export function makerOf(modelId: string): ProviderName | undefined {
  return CLOSED_MODELS.find(([name]) => name.test(plainId(modelId)))?.[1];
}

/** Without a prefix such as `models/` or Bedrock's `us.anthropic.`, or the date of a snapshot. */
function plainId(modelId: string): string {
  return modelId
    .slice(modelId.lastIndexOf('/') + 1)
    .replace(/^([a-z]+\.)+|-v\d+:\d+$/g, '')
    .replace(/-(\d{8}|\d{4}-\d\d-\d\d)$/, '');
}
