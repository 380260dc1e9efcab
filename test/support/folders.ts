import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export type Files = Record<string, string | Buffer>;

/** A new folder holding `files`. It is removed when the test file ends. */
export function makeFolder(files: Files = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'f-')));
  writeFiles(folder, files);
  return folder;
}

/** A new git repository with `files` committed on `main`. */
export function makeRepo(files: Files = {}) {
  const folder = makeFolder(files);
  git(folder, 'init', '--quiet', '--initial-branch=main');
  git(folder, 'add', '--all');
  git(folder, 'commit', '--quiet', '--allow-empty', '--message=Start');
  return folder;
}

export function writeFiles(folder: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
}

/** Saves as most editors do: a new file renamed over the old one. */
export function saveByRename(folder: string, path: string, content: string) {
  writeFiles(folder, { [`${path}~`]: content });
  fs.renameSync(join(folder, `${path}~`), join(folder, path));
}

export function readText(folder: string, path: string) {
  return fs.readFileSync(join(folder, path), 'utf8');
}

export function git(folder: string, ...args: string[]) {
  const settings = ['user.name=Test', 'user.email=test@example.com', 'gc.auto=0'];
  return execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
    cwd: folder,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  });
}

/** Every path under `folder`, `.git` included, with its mode and exact bytes. */
export function snapshot(folder: string, prefix = '') {
  const found: Record<string, string> = {};
  for (const name of fs.readdirSync(join(folder, prefix)).sort()) {
    const path = prefix + name;
    const file = join(folder, path);
    const stats = fs.lstatSync(file);
    if (stats.isSymbolicLink()) {
      found[path] = `-> ${fs.readlinkSync(file)}`;
    } else if (stats.isDirectory()) {
      Object.assign(found, { [path]: 'folder' }, snapshot(folder, `${path}/`));
    } else {
      found[path] = `${(stats.mode & 0o777).toString(8)} ${fs.readFileSync(file, 'latin1')}`;
    }
  }
  return found;
}

/** `line 1` to `line <count>`, with some lines replaced. */
export function numberedLines(count: number, replaced: Record<number, string> = {}) {
  const line = (number: number) => `${replaced[number] ?? `line ${number}`}\n`;
  return Array.from({ length: count }, (_, index) => line(index + 1)).join('');
}
