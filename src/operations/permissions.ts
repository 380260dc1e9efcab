/** The user's "always" answers, listed and removed by number. */

import type { Project } from '../draft/project.ts';
import { UsageError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { PermissionRules } from '../tools/permission/rules.ts';

export function describeRules(project: Project): string {
  const rules = new PermissionRules(project).list();
  const lines = rules.map((rule, index) => `${index + 1}. Always ${printableLine(rule)}`);
  return lines.join('\n') || 'No rules are saved for this project.';
}

/** Returns what to tell the user. */
export async function removeRule(project: Project, number: number): Promise<string> {
  const rules = new PermissionRules(project);
  const rule = rules.list()[number - 1];
  if (!rule) throw new UsageError(`There is no rule ${number}.`, 'See `hamster permissions`.');
  await rules.remove([rule]);
  return `Removed: always ${printableLine(rule)}`;
}
