/** What subcommands say on standard error once a model has worked. */

import type { Usage } from '../../model/model.ts';
import { describeUsage } from '../../operations/reports/agent.ts';
import { warn } from './output.ts';

export function tellUsage(usage: Usage): void {
  if (usage.promptTokens > 0) warn(describeUsage(usage));
}

export function tellNextSteps(): void {
  warn('Your files are unchanged. Next: `hamster diff`, `hamster apply` or `hamster discard`.');
}
