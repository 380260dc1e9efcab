import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { withLock } from '../../platform/lock.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';

const fileSchema = z.object({ format: z.literal(1), rules: z.array(z.string()) });

/**
 * The user's "always" answers for one project, kept outside it. A rule is the sentence that the
 * user was shown, such as `run on the host: git log`, and covers exactly that.
 */
export class PermissionRules {
  private readonly file: string;

  constructor(project: Project) {
    this.file = join(project.original.folder, 'permissions.json');
  }

  list(): string[] {
    // None is picked out of a damaged file, where a rule cut short would allow something else.
    const loss = 'Hamster will ask again about what you had always allowed.';
    return readOrSetAside(this.file, fileSchema, loss)?.rules ?? [];
  }

  add(rules: readonly string[]): Promise<void> {
    return this.rewrite((saved) => [...new Set([...saved, ...rules])]);
  }

  remove(rules: readonly string[]): Promise<void> {
    return this.rewrite((saved) => saved.filter((rule) => !rules.includes(rule)));
  }

  private rewrite(change: (saved: string[]) => string[]): Promise<void> {
    return withLock(`${this.file}.lock`, { subject: 'The list of permissions' }, () => {
      replaceFile(this.file, JSON.stringify({ format: 1, rules: change(this.list()) }, null, 2));
    });
  }
}
