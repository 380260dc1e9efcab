import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const FILES_PER_FOLDER = 20;
const FOLDERS_PER_PACKAGE = 10;

export function sourcePath(number, top = 'src') {
  const folder = Math.floor(number / FILES_PER_FOLDER);
  const pack = Math.floor(folder / FOLDERS_PER_PACKAGE);
  return `${top}/package-${pack}/folder-${folder}/file-${number}.js`;
}

/** A repository of `count` files of about 1 KB: half committed, and half in `dependencies`. */
export function makeProject(root, count, { dependencies = 'node_modules' } = {}) {
  for (let number = 0; number < count; number++) {
    const path = sourcePath(Math.floor(number / 2), number % 2 === 0 ? 'src' : dependencies);
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `export const value${number} = ${number};\n`.repeat(32));
  }
  writeFileSync(join(root, '.gitignore'), 'node_modules/\n');
  git(root, 'init', '--quiet');
  // Straight into one pack, as after a clone. Loose objects would be half as many files again.
  git(root, '-c', 'core.bigFileThreshold=1', 'add', '--all');
  git(root, 'commit', '--quiet', '--message=Start');
  git(root, 'repack', '-d', '--quiet');
  return root;
}

export function git(root, ...args) {
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'gc.auto=0'];
  execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
    cwd: root,
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
  });
}
