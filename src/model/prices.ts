/** What a request cost: the endpoint's own figure, or else an estimate from prices. */

import type { Settings } from '../config/settings.ts';
import { UsageError } from '../platform/errors.ts';
import type { Usage } from './model.ts';

/** In US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number | undefined;
  cacheWrite?: number | undefined;
  longPrompt?: LongPrompt | undefined;
}

/** The factors by which a whole request is dearer when its prompt has over `above` tokens. */
export interface LongPrompt {
  above: number;
  input: number;
  output: number;
}

/** What an endpoint counted. `prompt` includes both kinds of cached tokens. */
export interface Tokens {
  prompt: number;
  completion: number;
  cacheRead: number;
  cacheWrite: number;
  cost?: number | undefined;
}

export function usageOf(tokens: Tokens, prices: Prices | undefined): Usage {
  const { prompt, completion, cacheRead, cost } = tokens;
  const usage = { promptTokens: prompt, completionTokens: completion, cachedTokens: cacheRead };
  if (cost !== undefined) return { ...usage, cost };
  if (!prices || isFree(prices)) return usage;
  return { ...usage, cost: estimateCost(tokens, prices), isEstimate: true };
}

function estimateCost(
  { prompt, completion, cacheRead, cacheWrite }: Tokens,
  prices: Prices,
): number {
  const { input, output, longPrompt } = prices;
  const factors = longPrompt && prompt > longPrompt.above ? longPrompt : { input: 1, output: 1 };
  const promptCost =
    Math.max(prompt - cacheRead - cacheWrite, 0) * input +
    cacheRead * (prices.cacheRead ?? input) +
    cacheWrite * (prices.cacheWrite ?? input);
  return (promptCost * factors.input + completion * output * factors.output) / 1e6;
}

export function isFree({ input, output }: Prices): boolean {
  return input === 0 && output === 0;
}

/** The prices in the settings, if any. Half of them would be a limit that does not hold. */
export function ownPrices({ price }: Settings): Prices | undefined {
  const { input, output } = price;
  if (input !== undefined && output !== undefined) return { ...price, input, output };
  if (Object.values(price).every((value) => value === undefined)) return undefined;
  const missing = input === undefined ? 'price.input' : 'price.output';
  throw new UsageError(
    `The \`price\` settings lack \`${missing}\`.`,
    'Set both `price.input` and `price.output`, in US dollars for a million tokens.',
  );
}
