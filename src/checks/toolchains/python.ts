/** pytest, and ruff and mypy where the project both configures and installs them. */

import { join, posix } from 'node:path';
import { childPath } from '../../draft/paths.ts';
import { quoteWord } from '../../platform/shell-words.ts';
import type { Check, CheckKind, ProjectTree } from '../check.ts';
import { upFrom } from '../tree.ts';

const SETTINGS_FILES = ['pytest.ini', '.pytest.ini', 'pyproject.toml', 'tox.ini', 'setup.cfg'];
const MANIFESTS = [...SETTINGS_FILES, 'setup.py', 'requirements.txt', 'Pipfile'];
const PYTEST_SECTION = /^\[(tool[.:])?pytest(\.ini_options)?\].*(\n(?!\[).*)*/m;
const TEST_FILE = /^(test_.*|.*_test|conftest)\.py$/;
const TEST_FOLDER = /^tests?$/;

const IS_WINDOWS = process.platform === 'win32';
const PROGRAMS = IS_WINDOWS ? 'Scripts' : 'bin';

const TOOLS: { kind: CheckKind; name: string; args: string; files: string[] }[] = [
  { kind: 'types', name: 'mypy', args: '.', files: ['mypy.ini', '.mypy.ini'] },
  { kind: 'lint', name: 'ruff', args: 'check .', files: ['ruff.toml', '.ruff.toml'] },
];

export function pythonChecks(tree: ProjectTree, folder: string): Check[] {
  const names = tree.list(folder);
  if (folder !== '' && !names.some((name) => MANIFESTS.includes(name))) return [];

  const venv = findVenv(tree, folder);
  const python = pythonOf(folder, venv);
  const checkOf = (kind: CheckKind, module: string, definition = ''): Check => {
    return { kind, folder, command: `${python} -m ${module}`, definition, python };
  };

  const installed = venv ? tree.list(`${venv}/${PROGRAMS}`).map((n) => posix.parse(n).name) : [];
  const pyproject = tree.read(childPath(folder, 'pyproject.toml')) ?? '';
  const checks = TOOLS.filter(({ name }) => installed.includes(name))
    .filter(({ name, files }) => pyproject.includes(`[tool.${name}`) || hasAny(names, files))
    .map(({ kind, name, args }) => checkOf(kind, `${name} ${args}`));

  const section = pytestSection(tree, folder);
  if (section === undefined && !hasTests(tree, folder)) return checks;
  // `-rfE` lists each failure by name, whatever the project's own options are.
  return [...checks, checkOf('test', 'pytest -q -rfE', section)];
}

/** Moves a check that has only the system's interpreter to an environment outside the project. */
export function inVenv(check: Check, outside: string | undefined): Check {
  const system = pythonOf(check.folder, undefined);
  if (outside === undefined || check.python !== system) return check;
  const python = join(outside, PROGRAMS, 'python');
  return { ...check, python, command: quoteWord(python) + check.command.slice(system.length) };
}

/** The interpreter of `venv`, or else the system's, as it is typed in `folder`. */
export function pythonOf(folder: string, venv: string | undefined): string {
  if (venv === undefined) return IS_WINDOWS ? 'python' : 'python3';
  return posix.relative(`/${folder}`, `/${venv}/${PROGRAMS}/python`);
}

export function findVenv(tree: ProjectTree, folder: string): string | undefined {
  const isVenv = (above: string, name: string): boolean =>
    tree.list(above).includes(name) && tree.read(childPath(above, name)) === undefined;
  for (const above of upFrom(folder)) {
    const name = ['.venv', 'venv'].find((candidate) => isVenv(above, candidate));
    if (name) return childPath(above, name);
  }
  return undefined;
}

function pytestSection(tree: ProjectTree, folder: string): string | undefined {
  return SETTINGS_FILES.map((name) => tree.read(childPath(folder, name)) ?? '')
    .map((text) => PYTEST_SECTION.exec(text)?.[0].trim())
    .find((section) => section !== undefined);
}

function hasTests(tree: ProjectTree, folder: string): boolean {
  const inside = (parent: string): string[] =>
    tree.list(parent).map((name) => childPath(parent, name));
  const top = inside(folder);
  const inTests = top.filter((path) => TEST_FOLDER.test(posix.basename(path))).flatMap(inside);
  const paths = [...top, ...inTests, ...inTests.flatMap(inside)];
  return paths.some((path) => TEST_FILE.test(posix.basename(path)));
}

function hasAny(names: string[], wanted: string[]): boolean {
  return wanted.some((name) => names.includes(name));
}
