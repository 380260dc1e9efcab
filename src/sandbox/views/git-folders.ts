/** Where a repository keeps its metadata, and when a draft's copy of it is out of date. */

import fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { isGitPath } from '../../draft/paths.ts';
import { unlessMissing } from '../../platform/errors.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { listSome } from '../../platform/wording.ts';
import { signatureOf } from './signature.ts';
import type { ViewContext } from './view.ts';

export interface GitFolders {
  /** Holds this working tree's HEAD and index. */
  own: string;
  /** Holds objects and refs. It differs from `own` in a linked worktree. */
  common: string;
}

/** Follows a `.git` that is a folder, a link or a pointer file. Undefined if it leads nowhere. */
export function findGitFolders(dotGit: string): GitFolders | undefined {
  const stats = unlessMissing(() => fs.statSync(dotGit));
  if (!stats) return undefined;
  const pointer = stats.isFile() ? /^gitdir: (.+)$/m.exec(readLine(dotGit) ?? '')?.[1] : undefined;
  const own = pointer ? resolve(dirname(dotGit), pointer) : dotGit;
  const common = resolve(own, readLine(join(own, 'commondir')) ?? '.');
  if (!statOf(join(own, 'HEAD')) || !statOf(join(common, 'objects'))) return undefined;
  return { own: fs.realpathSync(own), common: fs.realpathSync(common) };
}

function readLine(file: string): string | undefined {
  return unlessMissing(() => fs.readFileSync(file, 'utf8').trim());
}

/** A text that changes whenever the repository's HEAD or index moves. */
export function gitStateOf(dotGit: string): string {
  const folders = findGitFolders(dotGit);
  if (!folders) return 'none';
  const branch = /^ref: (.+)$/.exec(readLine(join(folders.own, 'HEAD')) ?? '')?.[1];
  const files = ['HEAD', 'index', 'logs/HEAD'].map((name) => join(folders.own, name));
  files.push(join(folders.common, branch ?? 'HEAD'), join(folders.common, 'reftable/tables.list'));
  return files.map((file) => unlessMissing(() => signatureOf(fs.lstatSync(file)))).join(' ');
}

/** Drops each draft `.git` whose real one has moved on, and notes where the real ones stand. */
export function dropStaleGit(
  { project, layer, notify }: ViewContext,
  listCommits: () => string[],
): void {
  for (const [path, state] of layer.git) {
    if (state === gitStateOf(project.fileOf(path))) continue;
    const commits = path === '.git' ? listCommits() : [];
    if (commits.length > 0 || layer.output.has(`${path}/logs/HEAD`)) {
      const named = commits.length > 0 ? ` (${listSome(commits)})` : '';
      notify(
        `The real ${path} has moved on, so commits made in the draft are dropped${named}. Files stay.`,
      );
    }
    layer.dropOutput(path);
    layer.git.delete(path);
    if (path === '.git') removeTree(layer.outsideGit);
  }
}

/** Remembers the real state of each `.git` that commands have changed for the first time. */
export function noteChangedGit({ project, layer }: ViewContext, rootState: string): void {
  const tops = new Set([...layer.output.values()].filter(isGitPath));
  if (fs.existsSync(layer.outsideGit)) tops.add('.git');
  for (const path of [...tops].map((top) => top.replace(/\/$/, ''))) {
    if (layer.git.has(path)) continue;
    layer.git.set(path, path === '.git' ? rootState : gitStateOf(project.fileOf(path)));
  }
}
