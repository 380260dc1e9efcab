/** The commands that a repo's own files call for, to fill in the form of a new environment. */

import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Check, ProjectTree } from '../../checks/check.ts';
import { cargoChecks } from '../../checks/toolchains/cargo.ts';
import { goChecks } from '../../checks/toolchains/go.ts';
import { makeChecks } from '../../checks/toolchains/make.ts';
import {
  buildCheck,
  managerOf,
  NODE_LOCKFILES,
  nodeChecks,
  readManifest,
} from '../../checks/toolchains/node.ts';
import { pythonChecks } from '../../checks/toolchains/python.ts';
import { treeText } from '../../checks/tree.ts';
import { childPath } from '../../draft/paths.ts';
import { askGit, runGit, splitRecords } from '../../platform/git.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { Repo, SuggestedCommands } from '../api.ts';
import { initRepository, UNATTENDED, unfetchable } from './mirror.ts';

/** Of other files, only the names count. */
const READ_FILES =
  /^(package\.json|(GNU)?[Mm]akefile|pyproject\.toml|setup\.cfg|\.?(pytest|tox)\.ini)$/;
const LARGEST_FILE = 1024 * 1024;

/** It fetches one commit into a folder of its own, so a mistyped address leaves no mirror. */
export async function suggestCommands(
  { source, branch }: Pick<Repo, 'source' | 'branch'>,
  signal: AbortSignal,
): Promise<SuggestedCommands> {
  const folder = fs.mkdtempSync(join(tmpdir(), 'hamster-repo-'));
  try {
    await initRepository(folder, '--bare');
    const ref = branch ? `refs/heads/${branch}` : 'HEAD';
    const args = ['fetch', '--quiet', '--depth=1', '--no-tags', '--', source, ref];
    const result = await runGit(folder, args, { env: UNATTENDED, signal });
    signal.throwIfAborted();
    if (result.status !== 0) throw unfetchable(source, result);
    return commandsFor(await readFetchedTree(folder));
  } finally {
    removeTree(folder);
  }
}

async function readFetchedTree(folder: string): Promise<ProjectTree> {
  const listing = await askGit(folder, ['ls-tree', '-r', '-t', '-z', '--long', 'FETCH_HEAD']);
  const names = new Map<string, string[]>();
  const texts = new Map<string, string>();
  for (const record of splitRecords(listing)) {
    const [, kind, id = '', size, parent = '', name = ''] =
      /^\d+ (\w+) (\w+) +(\S+)\t(?:(.*)\/)?(.*)$/s.exec(record) ?? [];
    if (!names.has(parent)) names.set(parent, []);
    names.get(parent)?.push(name);
    if (kind !== 'blob') continue;
    const isRead = parent === '' && READ_FILES.test(name) && Number(size) <= LARGEST_FILE;
    const text = isRead ? treeText(await askGit(folder, ['cat-file', 'blob', id])) : '';
    texts.set(childPath(parent, name), text);
  }
  return { read: (path) => texts.get(path), list: (path) => names.get(path) ?? [] };
}

/** A repo in several languages gets a line for each. */
function commandsFor(tree: ProjectTree): SuggestedCommands {
  const found = [forNode, forPython, forCargo, forGo].map((suggest) => suggest(tree));
  const all = (kind: keyof SuggestedCommands): string | undefined =>
    found.flatMap((commands) => commands[kind] ?? []).join('\n') || undefined;
  const test = all('test') ?? testAmong(makeChecks(tree, ''));
  return { install: all('install'), build: all('build'), test };
}

function forNode(tree: ProjectTree): SuggestedCommands {
  const manifest = readManifest(tree, '');
  if (!manifest) return {};
  const manager = managerOf(tree, '');
  const isLocked = tree.list('').some((name) => name in NODE_LOCKFILES);
  const hasNeeds = isLocked || !!manifest.workspaces || Object.keys(manifest.needs).length > 0;
  const npm = isLocked ? 'npm ci' : 'npm install --no-package-lock';
  return {
    install: hasNeeds ? (manager === 'npm' ? npm : `${manager} install`) : undefined,
    build: buildCheck(tree, '')?.command,
    test: testAmong(nodeChecks(tree, '')),
  };
}

function forPython(tree: ProjectTree): SuggestedCommands {
  const names = tree.list('');
  const check = pythonChecks(tree, '').find(({ kind }) => kind === 'test');
  const testWith = (python: string): string | undefined =>
    check?.command.replace(check.python ?? '', python);
  if (names.includes('uv.lock')) return { install: 'uv sync', test: testWith('.venv/bin/python') };
  if (names.includes('poetry.lock')) {
    return { install: 'poetry install', test: testWith('poetry run python') };
  }
  const isPackage =
    names.includes('setup.py') || /^\[project\]/m.test(tree.read('pyproject.toml') ?? '');
  const wanted = [
    ...names
      .filter((name) => /^requirements([-_](dev|tests?))?\.txt$/.test(name))
      .map((name) => `-r ${name}`),
    ...(isPackage ? ['-e .'] : []),
    ...(check ? ['pytest'] : []),
  ];
  if (wanted.length === 0) return {};
  return {
    install: `python3 -m venv .venv\n.venv/bin/pip install ${wanted.join(' ')}`,
    test: testWith('.venv/bin/python'),
  };
}

function forCargo(tree: ProjectTree): SuggestedCommands {
  const test = testAmong(cargoChecks(tree, ''));
  return test ? { install: 'cargo fetch', build: 'cargo build', test } : {};
}

function forGo(tree: ProjectTree): SuggestedCommands {
  const test = testAmong(goChecks(tree, ''));
  return test ? { install: 'go mod download', build: 'go build ./...', test } : {};
}

function testAmong(checks: readonly Check[]): string | undefined {
  return checks.find(({ kind }) => kind === 'test')?.command;
}
