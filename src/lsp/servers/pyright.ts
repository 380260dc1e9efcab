import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { folderOf, isWithin } from '../../draft/paths.ts';
import { foldersWith, type ServerKind, type ServerLocation } from '../server-kind.ts';
import { findInstalled } from './installed.ts';

const INTERPRETERS = ['bin/python', 'Scripts/python.exe'];
const USUAL_NAME = /(^|\/)\.?venv$/;

export const pyright: ServerKind = {
  name: 'pyright',
  languages: { '.py': 'python', '.pyi': 'python' },
  alsoReads: /(^|\/)(py\.typed|pyproject\.toml|pyrightconfig[^/]*\.json)$/,
  restartsOn: /\.(toml|json)$/,
  find(location) {
    const { items, projectRoot } = location;
    const entry = createRequire(import.meta.url).resolve('pyright/langserver.index.js');
    const interpreters = findInterpreters(location);
    const installed = findInstalled('python3', projectRoot) ?? findInstalled('python', projectRoot);
    const configured = foldersWith('pyrightconfig.json', items);
    const interpreterOf = (folder: string): string | undefined =>
      [...interpreters].findLast(([owner]) => isWithin(folder, owner))?.[1] ?? installed;
    return {
      command: [process.execPath, entry, '--stdio'],
      installs: [dirname(entry)],
      // It runs the interpreter to learn the search paths, and an environment's `.pth` files run then.
      runsProjectCode: interpreters.size > 0,
      folders: [...new Set(['', ...interpreters.keys(), ...configured])],
      answersPulls: true,
      settings: (section, folder) =>
        section === 'python'
          ? { pythonPath: interpreterOf(folder), analysis: { autoSearchPaths: true } }
          : null,
    };
  },
};

/** Pyright finds no environment by itself. Each serves the folder that it is in, outermost first. */
function findInterpreters({ root, items }: ServerLocation): Map<string, string> {
  const environments = foldersWith('pyvenv.cfg', items).sort(
    (a, b) => folderOf(a).length - folderOf(b).length,
  );
  const interpreters = new Map<string, string>();
  for (const environment of environments) {
    const owner = folderOf(environment);
    const path = INTERPRETERS.map((name) => `${environment}/${name}`).find((it) => items.has(it));
    if (path && (!interpreters.has(owner) || USUAL_NAME.test(environment))) {
      interpreters.set(owner, join(root, path));
    }
  }
  return interpreters;
}
