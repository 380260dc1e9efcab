import { describeCost } from '../../agent/usage.ts';
import type { Usage } from '../../model/model.ts';
import { count, formatNumber } from '../../platform/wording.ts';

/** `12,400 tokens in (9,800 cached), 310 out, $0.0231`. */
export function describeUsage(usage: Usage): string {
  const { promptTokens, cachedTokens, completionTokens } = usage;
  const cached = cachedTokens > 0 ? ` (${formatNumber(cachedTokens)} cached)` : '';
  const parts = [
    `${count(promptTokens, 'token')} in${cached}`,
    `${formatNumber(completionTokens)} out`,
  ];
  return [...parts, describeCost(usage)].filter(Boolean).join(', ');
}
