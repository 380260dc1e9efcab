import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { makeLink } from '../../../platform/links.ts';
import { removeTree } from '../../../platform/remove-tree.ts';
import { Redirect } from '../redirect.ts';

const GIT_CONFIG = /(^|\/)\.git\/config(\.worktree)?$/;
/** The settings that tell git that its working tree is elsewhere, or that it has none. */
const WORKTREE_SETTING = /^[ \t]*(worktree[ \t]*=.*|bare[ \t]*=[ \t]*true.*)\r?\n?/gim;
/**
 * A copy has its original's size and time, but not its inode. Without this, git takes every file for
 * touched: `git status` reads them all, and `git checkout .` writes them anew, with other line ends.
 */
const TRUST_COPIES = '\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n';

export interface FileCopy {
  path: string;
  source: string;
  stats: fs.Stats;
  target: string;
  redirect: Redirect | undefined;
  /** Whether `target` is an exact copy already. */
  isSeeded: boolean;
  /** What the copy holds in place of the source's text, which has credentials in it. */
  standIn: string | undefined;
}

/** Copies working-tree bytes, with no git filter, and never as a hard link. */
export function copyFile(copy: FileCopy): void {
  const { path, source, stats, target, redirect, isSeeded } = copy;
  if (stats.isSymbolicLink()) {
    const link = fs.readlinkSync(source);
    if (isSeeded) fs.unlinkSync(target);
    // What the link leads to may not have been copied yet, so the original tells its kind.
    makeLink(redirect?.link(path, link) ?? link, target, target, source);
    return;
  }

  const content = rewrite(copy);
  if (isSeeded && !content) return;
  if (content) {
    fs.rmSync(target, { force: true });
    fs.writeFileSync(target, content, { flag: 'wx' });
    fs.chmodSync(target, stats.mode & 0o777);
  } else {
    fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
  }
  fs.utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

function rewrite({ path, source, stats, redirect, standIn }: FileCopy): Buffer | undefined {
  const given = standIn === undefined ? undefined : Buffer.from(standIn);
  const read = (): Buffer => given ?? fs.readFileSync(source);
  if (GIT_CONFIG.test(path)) {
    const text = read().toString('latin1').replace(WORKTREE_SETTING, '');
    return Buffer.from(text + TRUST_COPIES, 'latin1');
  }
  if (!redirect || !Redirect.mayApply(path, stats.mode, stats.size)) return given;
  return redirect.content(path, read()) ?? given;
}

/**
 * Fills an empty folder with APFS clones of `sources`, which Node cannot make. The caller still
 * checks every file. False, with the folder empty again, if `cp` failed, as it does across volumes.
 */
export async function seedWithCp(
  sources: string[],
  tree: string,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  try {
    await promisify(execFile)('/bin/cp', ['-cRp', ...sources, tree], { signal });
    return true;
  } catch {
    removeTree(tree);
    fs.mkdirSync(tree);
    return false;
  }
}
