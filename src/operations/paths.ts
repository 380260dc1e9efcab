import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from '../draft/paths.ts';
import { toProjectPath } from '../draft/resolve-path.ts';
import { UsageError } from '../platform/errors.ts';
import { listIgnoredFiles } from '../sandbox/views/held-back.ts';
import { realLocation } from '../workspace/setup.ts';
import type { Workspace } from '../workspace/workspace.ts';

/**
 * The project paths for what a user typed; undefined, meaning all, if they typed none. A path counts
 * from where Hamster was launched, or from the root if it names nothing there.
 */
export function typedPaths(
  { setup, draft, sandbox }: Workspace,
  typed: string[],
): string[] | undefined {
  if (typed.length === 0) return undefined;
  const { root } = setup.project;
  const ignored = listIgnoredFiles(sandbox.readOutput().layer).map((top) => top.replace(/\/$/, ''));
  const pending = [...draft.changes.keys(), ...ignored];
  const isPending = (path: string): boolean => pending.some((other) => isWithin(other, path));

  return typed.map((input) => {
    const file = resolve(root, setup.startFolder, input);
    const path =
      toProjectPath(root, file) ??
      toProjectPath(root, join(realLocation(dirname(file)), basename(file)));
    if (path === undefined || input === '')
      throw new UsageError(`"${input}" is outside the project.`);
    const fromRoot = input.replace(/\/$/, '');
    const namesNothing = !isPending(path) && !setup.project.stat(path);
    return namesNothing && pending.includes(fromRoot) ? fromRoot : path;
  });
}
