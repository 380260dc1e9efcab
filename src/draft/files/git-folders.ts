/** Where a repository keeps its metadata, read without running git. */

import fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { unlessMissing } from '../../platform/errors.ts';
import { statOf } from '../disk.ts';
import { signatureOf } from './signature.ts';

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
