/**
 * A manifest that is edited with no install leaves the checks on the packages that the project had.
 * This finds those that an install would replace or remove.
 */

import { posix } from 'node:path';
import pep440 from '@renovatebot/pep440';
import { childPath, folderOf } from '../draft/paths.ts';
import type { Tree } from './check.ts';
import { type Packages, pythonName } from './installed.ts';
import { fitsRange, isPythonManifest } from './installs.ts';
import { readManifest } from './toolchains/node.ts';
import { findVenv } from './toolchains/python.ts';
import { upFrom } from './tree.ts';

export interface NeedsQuestion {
  before: Tree;
  after: Tree;
  changed: readonly string[];
  /** Every `package.json` of the project. */
  manifests: readonly string[];
  packages: Packages;
}

/** A requirement with no marker, on a line or in a string. */
const REQUIREMENT =
  /(?:^[ \t]*|["'])(\w[\w.-]*)(?:\[[^\]\n]*\])? *\(?((?:[<>]|[<>=!~]=)[\w.*+!<>=~, ]*)\)?(?=["'#\\]|$)/gm;
const LOCKED = /^name = "(.+)"\nversion = "(.+)"/gm;

/** Each as a name and the version that checks see. */
export function findUnmetNeeds(question: NeedsQuestion): string[] {
  const unmet = question.changed.flatMap((path) => {
    if (posix.basename(path) === 'package.json') return unmetInManifest(question, folderOf(path));
    if (posix.basename(path) === 'package-lock.json') return unmetInLockfile(question, path);
    return isPythonManifest(path) ? unmetInPython(question, path) : [];
  });
  return [...new Set(unmet)];
}

function unmetInManifest(question: NeedsQuestion, folder: string): string[] {
  const { before, after, manifests, packages } = question;
  const [old = {}, needs] = [before, after].map((tree) => readManifest(tree, folder)?.needs);
  if (!needs) return [];
  const isStillWanted = (name: string, place: string): boolean =>
    manifests
      .map((path) => readManifest(after, folderOf(path)))
      .some((it) => it?.name === name || it?.needs[name] !== undefined) ||
    packages.isNeededIn(place, name);
  return Object.keys({ ...old, ...needs }).flatMap((name) => {
    if (old[name] === needs[name]) return [];
    const places = upFrom(folder).map((above) => childPath(above, 'node_modules'));
    const place = places.find((it) => packages.nodeVersion(`${it}/${name}`));
    const version = place && packages.nodeVersion(`${place}/${name}`);
    if (!place || !version) return [];
    const range = needs[name];
    const isMet = range === undefined ? isStillWanted(name, place) : fitsRange(version, range);
    return isMet ? [] : `${name} ${version}`;
  });
}

function unmetInLockfile({ before, after, packages }: NeedsQuestion, path: string): string[] {
  const versionsIn = (tree: Tree): Map<string, string> => {
    const entries = tree
      .read(path)
      ?.matchAll(/"([^"]*node_modules\/[^"]+)": \{\s*"version": "(.+?)"/g);
    return new Map([...(entries ?? [])].map(([, folder = '', version = '']) => [folder, version]));
  };
  const old = versionsIn(before);
  return [...versionsIn(after)].flatMap(([folder, locked]) => {
    const version =
      old.get(folder) !== locked && packages.nodeVersion(childPath(folderOf(path), folder));
    return version && !fitsRange(version, locked)
      ? `${folder.replace(/.*node_modules\//, '')} ${version}`
      : [];
  });
}

/** The installs for Python remove nothing, so only another version matters. */
function unmetInPython({ before, after, packages }: NeedsQuestion, path: string): string[] {
  const rangesIn = (tree: Tree): Map<string, string[]> => {
    const isLockfile = path.endsWith('.lock');
    const ranges = new Map<string, string[]>();
    for (const [, word = '', text = ''] of tree
      .read(path)
      ?.matchAll(isLockfile ? LOCKED : REQUIREMENT) ?? []) {
      const [name, range] = [pythonName(word), isLockfile ? `==${text}` : text.trim()];
      if (pep440.validRange(range)) ranges.set(name, [...(ranges.get(name) ?? []), range]);
    }
    return ranges;
  };
  const [old, ranges] = [rangesIn(before), rangesIn(after)];
  const installed = packages.inPython(folderOf(path), findVenv(after, folderOf(path)));
  return installed.flatMap(({ name, version, isEditable }) => {
    const wanted = ranges.get(name);
    if (isEditable || !wanted || wanted.join() === old.get(name)?.join()) return [];
    const fits = (range: string): boolean =>
      pep440.satisfies(version, range, { prereleases: true });
    return wanted.some(fits) ? [] : `${name} ${version}`;
  });
}
