import fs from 'node:fs';
import { posix } from 'node:path';
import { contentOf } from '../draft/diff/file-diff.ts';
import type { Changes } from '../draft/entry.ts';
import { listFolder } from '../draft/files/walk.ts';
import { childPath, folderOf, parentsOf } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import type { ProjectTree } from './check.ts';

/**
 * The project with `changes` made. `output` is the top of the draft's ignored output, which is
 * listed, so that a virtual environment made in the draft is found.
 */
export function treeOf(
  project: Project,
  changes: Changes,
  output: readonly string[] = [],
): ProjectTree {
  const added = new Map<string, Set<string>>();
  const present = [...changes].filter(([, { current }]) => current.kind !== 'absent');
  for (const path of [...present.map(([path]) => path), ...output.map(withoutSlash)]) {
    for (const level of [...parentsOf(path), path]) {
      const folder = folderOf(level);
      added.set(folder, (added.get(folder) ?? new Set<string>()).add(posix.basename(level)));
    }
  }

  function read(path: string): string | undefined {
    const entry = changes.get(path)?.current;
    if (entry) return entry.kind === 'file' ? treeText(contentOf(project.blobs, entry)) : undefined;
    const file = project.fileOf(path);
    const isFile = fs.existsSync(file) && fs.statSync(file).isFile();
    return isFile ? treeText(fs.readFileSync(file)) : undefined;
  }

  function list(folder: string): string[] {
    const kept = listFolder(project.root, folder)
      .map(({ name }) => name)
      .filter((name) => !changes.has(childPath(folder, name)));
    return [...new Set([...kept, ...(added.get(folder) ?? [])])];
  }

  return { read, list };
}

/** `folder` and each one above it, the nearest first. */
export function upFrom(folder: string): string[] {
  return [...new Set([folder, ...parentsOf(folder).reverse(), ''])];
}

function withoutSlash(path: string): string {
  return path.replace(/\/$/, '');
}

/** A file's text, as a `ProjectTree` gives it. */
export function treeText(content: Buffer): string {
  return new TextDecoder().decode(content).replaceAll('\r\n', '\n');
}
