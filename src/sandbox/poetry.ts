/** By default Poetry keeps a project's virtual environment outside it, where no draft may write. */

import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { listFolder } from '../draft/files/walk.ts';
import type { CommandVariables } from './runners/variables.ts';

const INSTALLS = /\bpoetry (?:\S+ )*?(add|install|remove|sync|update)\b/;

/**
 * The variables that make a Poetry install create `.venv` in the draft. Poetry and the checks
 * prefer that environment from then on.
 */
export function poetryVariables(command: string): CommandVariables {
  if (!command.split(/[;&|\n]/).some((part) => INSTALLS.test(part.slice(0, 500)))) return {};
  // Poetry would reuse an environment that it finds elsewhere, so it is pointed at a folder that
  // has none.
  return { POETRY_VIRTUALENVS_IN_PROJECT: 'true', POETRY_VIRTUALENVS_PATH: '.venv/none' };
}

/** The environment that Poetry made for the package in this real folder, for the latest Python. */
export function findPoetryVenv(folder: string): string | undefined {
  const { POETRY_VIRTUALENVS_PATH, POETRY_CACHE_DIR, VIRTUAL_ENV } = process.env;
  // Poetry, too, prefers the one that is active.
  if (VIRTUAL_ENV) return undefined;
  const all = POETRY_VIRTUALENVS_PATH ?? join(POETRY_CACHE_DIR ?? cacheFolder(), 'virtualenvs');
  const path = process.platform === 'win32' ? folder.toLowerCase() : folder;
  const mark = `-${createHash('sha256').update(path).digest('base64url').slice(0, 8)}-py`;
  const name = listFolder(all, '')
    .map((item) => item.name)
    .filter((it) => it.includes(mark))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .at(-1);
  return name && join(all, name);
}

function cacheFolder(): string {
  const { LOCALAPPDATA = '', XDG_CACHE_HOME } = process.env;
  if (process.platform === 'win32') return join(LOCALAPPDATA, 'pypoetry', 'Cache');
  if (process.platform === 'darwin') return join(homedir(), 'Library/Caches/pypoetry');
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'pypoetry');
}
