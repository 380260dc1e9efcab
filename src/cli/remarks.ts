/** What subcommands say on standard error once a model has worked. */

import { describeUsage } from '../commands/reports/usage.ts';
import type { Usage } from '../model/model.ts';
import { warn } from './terminal/output.ts';

export function tellUsage(usage: Usage): void {
  if (usage.promptTokens > 0) warn(describeUsage(usage));
}

export function tellNextSteps(): void {
  warn('Your files are unchanged. Next: `hamster diff`, `hamster apply` or `hamster discard`.');
}
