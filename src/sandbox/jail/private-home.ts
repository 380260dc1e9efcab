/** Puts the user's settings into the project's private home folder, before each command. */

import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { isDraftPath } from '../../draft/paths.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { CommandVariables } from '../runners/variables.ts';
import { makeWay, reach, readIn, statIn } from '../views/confined.ts';
import type { JailContents, JailLink } from './contents.ts';
import { listIfAllowed, readIfAllowed, realPathOf } from './host-paths.ts';
import { contains } from './paths.ts';
import { forAnotherHome } from './settings-files.ts';
import { listed, pathOf, usualPathOf } from './toolchains.ts';

export type HomeEntry = { text: string; isProgram?: boolean } | { target: string };

/** By their paths from the home folder. */
export type HomeEntries = Map<string, HomeEntry>;

/** It lies in the home folder, to move with it. A command that alters it reaches nothing outside. */
const RECORD = '.hamster/given';

/** Whatever was put there for an earlier command, and is not among `entries`, is removed. */
export function fillHome(homeFolder: string, entries: HomeEntries): void {
  const before = readIn(homeFolder, RECORD) ?? '';
  for (const path of before.split('\0').filter((it) => isDraftPath(it) && !entries.has(it))) {
    reach(
      homeFolder,
      path,
      (file) => statOf(file)?.isDirectory() || fs.rmSync(file, { force: true }),
    );
  }
  // Recorded first: a copy that no record names would never be removed.
  const paths = [...entries.keys()].join('\0');
  if (paths !== before) makeWay(homeFolder, RECORD, (file) => putEntry(file, { text: paths }));
  for (const [path, entry] of entries) makeWay(homeFolder, path, (file) => putEntry(file, entry));
}

/** A file with `text` that no command can write, to be mounted in the place of `path`. */
export function storeCopy(homeFolder: string, path: string, text: string): string {
  const file = join(copiesFolderOf(homeFolder), nameFor(path));
  makePrivateFolder(dirname(file));
  putEntry(file, { text });
  return file;
}

/** A folder with nothing but these links, by their names, to be mounted where the host has others. */
export function storeLinks(homeFolder: string, links: readonly JailLink[]): string {
  const folder = join(copiesFolderOf(homeFolder), nameFor(JSON.stringify(links)));
  makePrivateFolder(folder);
  for (const { at, to } of links) putEntry(join(folder, basename(at)), { target: to });
  return folder;
}

/** Replaces what is at `file` in one step, since another command may be reading it. */
export function putEntry(file: string, entry: HomeEntry): void {
  const stats = statOf(file);
  if (stats && isCurrent(file, stats, entry)) return;
  if (stats?.isDirectory()) removeTree(file);
  const temporary = `${file}.${randomUUID()}`;
  if ('target' in entry) fs.symlinkSync(entry.target, temporary);
  else
    fs.writeFileSync(temporary, entry.text, { flag: 'wx', mode: entry.isProgram ? 0o700 : 0o600 });
  fs.renameSync(temporary, file);
}

function isCurrent(file: string, stats: fs.Stats, entry: HomeEntry): boolean {
  if ('target' in entry) return stats.isSymbolicLink() && fs.readlinkSync(file) === entry.target;
  const isSameSize = stats.isFile() && stats.size === Buffer.byteLength(entry.text);
  return isSameSize && readIfAllowed(file) === entry.text;
}

function copiesFolderOf(homeFolder: string): string {
  return `${homeFolder}-given`;
}

function nameFor(path: string): string {
  return createHash('sha256').update(path).digest('hex').slice(0, 12);
}

export interface OtherHome {
  folder: string;
  /** Its path for commands. */
  seenAt: string;
  /** The path at which commands see one of the host's. */
  toJail(path: string): string;
}

/** For a jail whose home folder is not at the user's path: each file goes where its tool will look. */
export function entriesForOtherHome(
  given: JailContents,
  { seenAt, toJail }: OtherHome,
): { entries: HomeEntries; variables: CommandVariables } {
  const entries: HomeEntries = new Map();
  const variables = { ...given.variables };
  for (const { path, usual, variable, text } of given.copies) {
    if (text === undefined || !(usual || variable)) continue;
    const place = usual ?? `.hamster/${nameFor(path)}/${basename(path)}`;
    entries.set(place, { text: forAnotherHome(text, given.home) });
    if (variable && !usual) variables[variable] ??= `${seenAt}/${place}`;
  }
  const isOpen = (path: string): boolean => given.revealed.includes(path);
  const isPortable = (path: string): boolean => given.portable.some((it) => contains(it, path));
  const linked = [
    ...findUsual(listed('data'), given.home)
      .filter(({ real }) => isPortable(real))
      .map(({ usual, real }) => ({ usual, path: real })),
    ...findUsual([...listed('settings'), ...listed('credentials')], given.home).filter(({ path }) =>
      isOpen(path),
    ),
  ];
  for (const { usual, path } of linked) entries.set(usual, { target: toJail(path) });
  return { entries, variables };
}

/** Those of `places` that the user has, and that a tool looks for in its home folder. */
export function findUsual(
  places: readonly string[],
  home: string,
): { usual: string; path: string; real: string }[] {
  return places.flatMap((place) => {
    const [path, usual] = [pathOf(place, home, process.env), usualPathOf(place)];
    const real = path && realPathOf(path);
    return path && usual && real ? { usual, path, real } : [];
  });
}

/** The user's downloads, with a link for each version, so that commands can add others beside them. */
export function linkDownloads(
  given: JailContents,
  { folder, toJail }: OtherHome,
): { entries: HomeEntries; lent: string[] } {
  const entries: HomeEntries = new Map();
  const lent: string[] = [];
  const link = (from: string, at: string, depth: number): void => {
    for (const item of listIfAllowed(from).filter((it) => it.isDirectory())) {
      const [path, place] = [join(from, item.name), `${at}/${item.name}`];
      const isVersion = /\d/.test(item.name) && !/^(v\d|\w+64)$/.test(item.name);
      if (!isVersion && depth > 0) link(path, place, depth - 1);
      else if (!statIn(folder, place)?.isDirectory()) entries.set(place, { target: toJail(path) });
    }
  };
  for (const { path, usual } of findUsual(listed('downloads'), given.home)) {
    if (!given.caches.some((cache) => cache.path === path)) continue;
    lent.push(path);
    link(path, usual, 2);
  }
  return { entries, lent };
}

/* HEADER-OF-JOINED-FILE The user's package caches, for jails that cannot lay a writable overlay on them. */

export interface BorrowedCache {
  /** The variable that points the tool at `root`. */
  variable: string;
  root: string;
  /** The folders in `root` to show. The rest may hold credentials. */
  parts: string[];
}

/**
 * The caches to show read-only. A command with the network needs one that it can write, so it
 * fills the private cache in `homeFolder`, and that one serves all later commands.
 */
export function borrowedCaches(homeFolder: string, network: boolean): BorrowedCache[] {
  if (network) return [];
  const { CARGO_HOME, GOMODCACHE, GOPATH } = process.env;
  const goPath = GOPATH?.split(delimiter)[0] || join(homedir(), 'go');
  const caches = [
    {
      variable: 'CARGO_HOME',
      root: CARGO_HOME || join(homedir(), '.cargo'),
      parts: ['registry', 'git'],
      own: '.cargo/registry',
    },
    {
      variable: 'GOMODCACHE',
      root: GOMODCACHE || join(goPath, 'pkg/mod'),
      parts: ['.'],
      own: 'go/pkg/mod',
    },
  ];
  return caches.flatMap(({ variable, root, parts, own }) => {
    const present = parts.filter((part) => fs.existsSync(join(root, part)));
    const isBorrowed = present.length > 0 && !fs.existsSync(join(homeFolder, own));
    return isBorrowed ? [{ variable, root, parts: present }] : [];
  });
}
