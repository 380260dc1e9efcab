import { printableLine } from '../../platform/printable.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import type { Committed } from '../../workspace/commit.ts';
import type { CommitPlan } from '../../workspace/commit-plan.ts';

export function describeCommitPlan({ entries, message }: CommitPlan): string {
  const files = printableLine(listSome([...entries.keys()], 10));
  return `To commit: ${files}\n\n${message.replace(/^(?=.)/gm, '  ')}`;
}

export function describeCommitted({ id, message, paths, notes }: Committed): string {
  const title = `Committed ${count(paths.length, 'file')} as ${id.slice(0, 7)}: ${headline(message)}`;
  return [title, `  ${printableLine(listSome(paths, 10))}`, ...notes].join('\n');
}
