/** Project + draft as a tree of names, without reading any file. */

import fs from 'node:fs';
import type { Draft } from './draft.ts';
import type { Change, Changes } from './entry.ts';
import { childPath, isGitPath, isWithin } from './paths.ts';
import type { Project } from './project.ts';

export type NodeKind = 'file' | 'symlink' | 'folder' | 'special' | 'absent';

export function kindAt({ changes, project }: Draft, path: string): NodeKind {
  return kindAmong(changes, project, path);
}

/** `changes` need hold only those at and under `path`. */
function kindAmong(changes: Changes, project: Project, path: string): NodeKind {
  const pending = changes.get(path)?.current.kind;
  if (pending && pending !== 'absent') return pending;

  const beneath = pendingBeneath(changes, path);
  if (beneath.some((other) => changes.get(other)?.current.kind !== 'absent')) return 'folder';
  const isRemovedFolder = changes.get(path)?.base.kind === 'folder';
  const stats = pending && !isRemovedFolder ? undefined : project.stat(path);
  if (!stats) return 'absent';
  if (!stats.isDirectory()) return kindOfStats(stats);
  if (path === '' || (beneath.length === 0 && !isRemovedFolder)) return 'folder';

  // A folder goes with the last of its files, as it will at apply.
  const groups = changesByChild(changes, path);
  const staying = (name: string): boolean =>
    kindAmong(groups.get(name) ?? new Map(), project, childPath(path, name)) !== 'absent';
  return fs.readdirSync(project.fileOf(path)).some(staying) ? 'folder' : 'absent';
}

export interface ListedName {
  name: string;
  kind: NodeKind;
}

export function listFolder(draft: Draft, folder: string): ListedName[] {
  const { project } = draft;
  const kinds = new Map<string, NodeKind>();
  if (project.stat(folder)?.isDirectory()) {
    for (const item of fs.readdirSync(project.fileOf(folder), { withFileTypes: true })) {
      kinds.set(item.name, kindOfStats(item));
    }
  }

  for (const [name, changes] of changesByChild(draft.changes, folder)) {
    kinds.set(name, kindAmong(changes, project, childPath(folder, name)));
  }

  return [...kinds]
    .map(([name, kind]) => ({ name, kind }))
    .filter(({ name, kind }) => kind !== 'absent' && !isGitPath(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function changesByChild(changes: Changes, folder: string): Map<string, Changes> {
  const prefix = childPath(folder, '');
  const groups = new Map<string, Map<string, Change>>();
  for (const [path, change] of changes) {
    if (!path.startsWith(prefix)) continue;
    const [name = ''] = path.slice(prefix.length).split('/', 1);
    groups.set(name, (groups.get(name) ?? new Map()).set(path, change));
  }
  return groups;
}

function pendingBeneath(changes: Changes, folder: string): string[] {
  return [...changes.keys()].filter((path) => path !== folder && isWithin(path, folder));
}

function kindOfStats(stats: fs.Stats | fs.Dirent): NodeKind {
  if (stats.isDirectory()) return 'folder';
  if (stats.isSymbolicLink()) return 'symlink';
  return stats.isFile() ? 'file' : 'special';
}
