/** Finds the checks that cover a set of changes. */

import { folderOf } from '../draft/paths.ts';
import { type Check, KINDS, lineOf, type Toolchain, type Tree } from './check.ts';
import { cargoChecks } from './toolchains/cargo.ts';
import { goChecks } from './toolchains/go.ts';
import { makeChecks } from './toolchains/make.ts';
import { nodeChecks } from './toolchains/node.ts';
import { pythonChecks } from './toolchains/python.ts';
import { upFrom } from './tree.ts';

const TOOLCHAINS: Toolchain[] = [nodeChecks, pythonChecks, cargoChecks, goChecks];

export interface Discovery {
  /** The project alone. */
  before: Tree;
  /** The project with the changes. */
  after: Tree;
  changed: readonly string[];
  /** Its checks serve when no changed file has any. */
  startFolder: string;
  /** The `checks.commands` setting. */
  commands: readonly string[] | undefined;
}

/** A check with the tool that defines it, by which its two versions are paired. */
type Found = Check & { toolchain: Toolchain };

/**
 * Both trees are asked. A draft may add checks, but it cannot get out of one of the project's by
 * removing it, rewriting it, or putting a nearer package in its way.
 */
export function discoverChecks(discovery: Discovery): Check[] {
  const { changed, startFolder, commands } = discovery;
  if (commands) {
    return commands.map((command) => ({ kind: 'test', folder: '', command, definition: '' }));
  }

  const folders = new Set(changed.map(folderOf));
  const near = checksCovering([...folders], discovery);
  const found = near.length > 0 ? near : checksCovering([startFolder], discovery);
  const unique = new Map(found.map(({ toolchain: _, ...check }) => [lineOf(check), check]));
  return [...unique.values()].sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}

function checksCovering(folders: string[], { before, after }: Discovery): Found[] {
  const nearestIn = (tree: Tree): Found[] => {
    const definedIn = definitionsIn(tree);
    return [...new Set(folders.flatMap((folder) => nearestChecks(folder, definedIn)))];
  };
  // The project's come last, so that where both name one command, their tampering is kept.
  return [...nearestIn(after), ...nearestIn(before).flatMap((old) => asChanged(old, after))];
}

function asChanged(old: Found, after: Tree): Found[] {
  const { toolchain, folder } = old;
  const now = toolchain(after, folder).find(({ kind }) => kind === old.kind);
  if (!now) return isDeletedPackage(after, folder) ? [] : [{ ...old, tampering: 'removed' }];
  if (now.definition === old.definition) return [{ ...now, toolchain }];
  return [{ ...now, toolchain, tampering: 'rewritten' }];
}

/** Its folders and ignored files, such as `node_modules` and `.env`, may have stayed behind. */
function isDeletedPackage(tree: Tree, folder: string): boolean {
  const isLeftover = (name: string): boolean =>
    name.startsWith('.') || tree.read(`${folder}/${name}`) === undefined;
  return folder !== '' && tree.list(folder).every(isLeftover);
}

/** Each kind from the nearest folder that has it, going up no further than the nearest tests. */
function nearestChecks(start: string, definedIn: (folder: string) => Found[]): Found[] {
  const found: Found[] = [];
  for (const folder of upFrom(start)) {
    found.push(...ofOtherKinds(definedIn(folder), found));
    if (found.some(({ kind }) => kind === 'test')) break;
  }
  return found;
}

function definitionsIn(tree: Tree): (folder: string) => Found[] {
  const known = new Map<string, Found[]>();
  const define = (folder: string): Found[] => {
    const by = (toolchain: Toolchain): Found[] =>
      toolchain(tree, folder).map((check) => ({ ...check, toolchain }));
    const direct = TOOLCHAINS.flatMap(by);
    // A makefile mostly wraps the same tools, so it only fills the gaps.
    return [...direct, ...ofOtherKinds(by(makeChecks), direct)];
  };
  return (folder) => {
    const checks = known.get(folder) ?? define(folder);
    known.set(folder, checks);
    return checks;
  };
}

function ofOtherKinds(candidates: Found[], found: Found[]): Found[] {
  return candidates.filter(({ kind }) => !found.some((check) => check.kind === kind));
}
