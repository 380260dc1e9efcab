/** Which of a project's files hold secrets. */

import fs from 'node:fs';
import { join, posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import type { Settings } from '../config/settings.ts';
import { childPath, parentsOf } from '../draft/paths.ts';
import { findPackageRoots } from './package-roots.ts';
import { listFolder, walk } from './views/walk.ts';

const VARIABLES_FILE = /^\.env/i;
const EXAMPLE = /[._-](example|sample|template|dist|defaults|schema)(\.|$)|\.d\.ts$/i;
const PRIVATE_KEY =
  /^id_(rsa|dsa|ecdsa|ed25519)(_sk)?$|\.(key|p12|pfx|ppk)$|(priv.*|(?<!pub(lic)?[._-]?)key)\.pem$/i;
const WILDCARD = /[*?[]/;

const compiled = new WeakMap<readonly string[], Ignore>();

/** Whether the file at `path`, relative to the project's root, holds secrets. Revealed or not. */
export function isSecretPath(path: string, settings: Pick<Settings, 'secrets'>): boolean {
  const name = posix.basename(path);
  if (VARIABLES_FILE.test(name) && !EXAMPLE.test(name)) return true;
  return PRIVATE_KEY.test(name) || matchesPatterns(path, settings.secrets.paths);
}

/** The paths at which an example of the secret file at `path` may lie, the likeliest first. */
export function examplePathsOf(path: string): string[] {
  return ['.example', '.sample', '.template'].map((ending) => path + ending);
}

/** Whether commands must do without the file at `path`. */
export function isHiddenPath(path: string, settings: Settings): boolean {
  const isRevealed = (revealed: string): boolean => posix.normalize(revealed) === path;
  return isSecretPath(path, settings) && !settings.reveal.some(isRevealed);
}

/** Whether one of `patterns`, written as in `.gitignore`, matches. A folder ends in a slash. */
export function matchesPatterns(path: string, patterns: readonly string[]): boolean {
  if (patterns.length === 0 || path === '') return false;
  let rules = compiled.get(patterns);
  if (!rules) {
    rules = ignore({ allowRelativePaths: true }).add(patterns.map(anchor));
    compiled.set(patterns, rules);
  }
  return rules.ignores(path);
}

function anchor(pattern: string): string {
  return pattern.trim().replace(/^\.\//, '/');
}

/**
 * The secret files to hide from a command, found without a walk of the tree: in the root, the
 * start folder and its parents, the workspace's packages, and the places that settings name.
 */
export async function findHiddenFiles(
  root: string,
  startFolder: string,
  settings: Settings,
): Promise<string[]> {
  const named = settings.secrets.paths.map(fixedStart).filter((path) => path !== '');
  const folders = new Set([
    ...(await findPackageRoots(root, startFolder)),
    ...named.flatMap(parentsOf),
  ]);
  const candidates = [...folders].flatMap((folder) =>
    listFolder(root, folder)
      .filter((item) => !item.isDirectory())
      .map((item) => childPath(folder, item.name)),
  );
  for (const folder of named.filter((path) => isFolder(join(root, path)))) {
    walk(root, folder, (path, item) => {
      if (!item.isDirectory()) candidates.push(path);
      return true;
    });
  }
  return [...new Set(candidates)].filter((path) => isHiddenPath(path, settings)).sort();
}

/** The part of a pattern before its first wildcard: `config/*.json` gives `config`. */
function fixedStart(pattern: string): string {
  const names = anchor(pattern).split('/').filter(Boolean);
  const end = names.findIndex((name) => WILDCARD.test(name) || name === '..');
  return (end === -1 ? names : names.slice(0, end)).join('/');
}

function isFolder(path: string): boolean {
  return fs.existsSync(path) && fs.lstatSync(path).isDirectory();
}
