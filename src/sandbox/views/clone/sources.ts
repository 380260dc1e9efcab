/** What a clone takes from the project, folder by folder. */

import fs from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { findGitFolders } from '../../../draft/files/git-folders.ts';
import { isGarbled, isHoldable } from '../../../draft/files/walk.ts';
import { childPath, isGitPath, pathInside } from '../../../draft/paths.ts';
import { hasCode } from '../../../platform/errors.ts';
import { matchesPatterns } from '../../../platform/secrets/names.ts';
import type { ViewContext } from '../view.ts';

export interface CloneSource {
  name: string;
  path: string;
  /** A file or link, or the folders that are laid over each other, topmost first. */
  from: string | string[];
}

const GIT_FOLDER = /(^|\/)\.git(\/modules\/.+)?$/;
/** The names in a git folder that point to real working trees. */
const LEADS_BACK = new Set(['worktrees', 'commondir', 'gitdir']);
/** The names that each worktree has for itself. The main worktree's must not be copied. */
const PER_WORKTREE =
  /HEAD$|_(MSG|MODE)$|^(index|logs|modules|sequencer|config\.worktree|rebase-.*)$/;

export class CloneSources {
  readonly leftOut: string[] = [];
  private readonly context: ViewContext;

  constructor(context: ViewContext) {
    this.context = context;
  }

  leaveOut(path: string, reason: string): void {
    this.leftOut.push(`${path || '.'} (${reason})`);
  }

  list(folder: string, origins: string[]): Map<string, CloneSource> {
    const sources = new Map<string, CloneSource>();
    for (const [depth, origin] of origins.entries()) this.add(sources, folder, origin, depth > 0);
    return sources;
  }

  private add(
    sources: Map<string, CloneSource>,
    folder: string,
    origin: string,
    isBelow: boolean,
  ): void {
    const isGit = isGitPath(folder);
    for (const item of this.read(folder, origin)) {
      const { name } = item;
      if (isGit && isPrivateToGit(folder, name, isBelow)) continue;
      const above = sources.get(name)?.from;
      if (Array.isArray(above) && item.isDirectory()) above.push(`${origin}/${name}`);
      const source = above ? undefined : this.take(childPath(folder, name), origin, item, isGit);
      if (source) sources.set(name, source);
    }
  }

  private read(folder: string, origin: string): fs.Dirent[] {
    try {
      return fs.readdirSync(origin, { withFileTypes: true });
    } catch (error) {
      if (hasCode(error, 'EACCES', 'EPERM')) this.leaveOut(folder, 'unreadable');
      else if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
      return [];
    }
  }

  private take(
    path: string,
    origin: string,
    item: fs.Dirent,
    isGit: boolean,
  ): CloneSource | undefined {
    const { name } = item;
    const file = `${origin}/${name}`;
    const isFolder = item.isDirectory();
    const { layer } = this.context;
    if (layer.output.has(path) || (!isFolder && layer.placed.has(path))) return undefined;
    if (name === '.git' && !isFolder) return this.takeGitPointer(path, file, item);

    if (isGarbled(origin, name)) this.leaveOut(path, 'its name is not UTF-8');
    else if (isFolder || isHoldable(item)) {
      const isTaken = isGit || !this.isWithheld(path, file, isFolder);
      return isTaken ? { name, path, from: isFolder ? [file] : file } : undefined;
    } else if (!isGit) this.leaveOut(path, 'a socket, pipe or device');
    return undefined;
  }

  private isWithheld(path: string, file: string, isFolder: boolean): boolean {
    const { settings, folders, hidden } = this.context;
    if (matchesPatterns(isFolder ? `${path}/` : path, settings.view.exclude)) return true;
    if (isFolder) return [folders.state, folders.config].includes(join(file));
    return hidden.files.has(path);
  }

  /** A `.git` that would lead back to real metadata becomes a folder with a copy of it. */
  private takeGitPointer(path: string, file: string, item: fs.Dirent): CloneSource | undefined {
    const git = findGitFolders(file);
    if (!git) return undefined;
    const { own, common } = git;
    const target = item.isFile() ? fs.readFileSync(file, 'utf8').slice('gitdir: '.length) : own;
    const staysInClone =
      own === common && !isAbsolute(target) && pathInside(this.context.project.root, own);
    return { name: '.git', path, from: staysInClone ? file : [...new Set([own, common])] };
  }
}

function isPrivateToGit(folder: string, name: string, isMainWorktree: boolean): boolean {
  if (name.endsWith('.lock')) return true;
  if (!GIT_FOLDER.test(folder) || /\/refs(\/|$)/.test(folder)) return false;
  return LEADS_BACK.has(name) || (isMainWorktree && PER_WORKTREE.test(name));
}
