/**
 * What a file has besides its bytes and its permission bits. A file that is replaced by a rename is
 * a new file, so each of these is either carried over to it, or named to the user as lost.
 */

import fs from 'node:fs';
import { createRequire } from 'node:module';
import { hasCode } from './errors.ts';
import { count, listSome } from './wording.ts';

type XattrLibrary = typeof import('@napi-rs/xattr');

const ACLS = ['system.posix_acl_access', 'system.posix_acl_default', 'system.nfs4_acl'];
/** These grant rights to, or vouch for, one content. Like setuid, they must not pass to another. */
const BOUND_TO_CONTENT = ['security.capability', 'security.ima', 'security.evm'];
/** The system gives these to every new file by itself. */
const SYSTEM_LABELS = ['security.selinux', 'com.apple.provenance'];
const SPECIAL_BITS = { setuid: 0o4000, setgid: 0o2000, sticky: 0o1000 };
const MOST_LISTED = 20;

/** Null where the library has no binary for this system. */
let library: XattrLibrary | null | undefined;

/** Loaded at the first use, since most runs of Hamster replace no file. */
function loadLibrary(): XattrLibrary | null {
  if (library !== undefined) return library;
  try {
    library = createRequire(import.meta.url)('@napi-rs/xattr') as XattrLibrary;
  } catch {
    library = null;
  }
  return library;
}

/**
 * Gives `successor` what `old` has, and then `mode`, which limits an ACL as `chmod` always does.
 * Returns what could not be kept, in words for the user.
 */
export function carryMetadata(old: string, successor: string, mode: number): string[] {
  const stats = fs.lstatSync(old);
  const lost = copyOwner(stats, successor);
  lost.push(...copyAttributes(old, successor), ...specialBitsOf(stats), ...linksOf(stats));
  fs.chmodSync(successor, mode);
  return lost;
}

/** What is lost when `old` is removed, or gives way to something of another kind. */
export function metadataOf(old: string): string[] {
  const stats = fs.lstatSync(old);
  const names = listAttributes(old)?.filter((name) => !SYSTEM_LABELS.includes(name));
  const attributes = describeAttributes(names);
  return stats.isFile() ? [...attributes, ...specialBitsOf(stats), ...linksOf(stats)] : attributes;
}

/** One sentence for each kind of loss, with the files that it concerns. */
export function describeLosses(losses: Iterable<[name: string, lost: string[]]>): string[] {
  const names = new Map<string, string[]>();
  for (const [name, lost] of losses) {
    for (const what of lost) names.set(what, [...(names.get(what) ?? []), name]);
  }
  return [...names].map(
    ([what, files]) => `Not kept for ${listSome(files, MOST_LISTED)}: ${what}.`,
  );
}

/** Gives `file` that owner and group, as far as this user may. Returns what it could not give. */
export function copyOwner({ uid, gid }: Pick<fs.Stats, 'uid' | 'gid'>, file: string): string[] {
  const now = fs.lstatSync(file);
  const lost: string[] = [];
  // One at a time, since a user who may not give a file away may still choose its group.
  if (now.gid !== gid && !tryChown(file, -1, gid)) lost.push(`the group (id ${gid})`);
  if (now.uid !== uid && !tryChown(file, uid, -1)) lost.push(`the owner (id ${uid})`);
  return lost;
}

function tryChown(file: string, uid: number, gid: number): boolean {
  try {
    fs.lchownSync(file, uid, gid);
    return true;
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EINVAL', 'ENOTSUP')) throw error;
    return false;
  }
}

function copyAttributes(old: string, successor: string): string[] {
  const xattr = loadLibrary();
  const names = listAttributes(old);
  if (!xattr || !names) return describeAttributes(names);

  const lost: string[] = [];
  // A new file takes its folder's default ACL, which may let in someone whom the old one kept out.
  for (const name of listAttributes(successor) ?? []) {
    if (!ACLS.includes(name) || names.includes(name)) continue;
    if (!succeeds(() => xattr.removeAttributeSync(successor, name))) lost.push(name);
  }

  const copy = (name: string): boolean => {
    const value = xattr.getAttributeSync(old, name);
    if (!value || BOUND_TO_CONTENT.includes(name)) return false;
    if (xattr.getAttributeSync(successor, name)?.equals(value)) return true;
    return succeeds(() => xattr.setAttributeSync(successor, name, value));
  };
  // Setting an attribute takes the right to write, which an ACL may take away, so that comes last.
  const isAcl = (name: string): number => Number(ACLS.includes(name));
  if (names.length > 0) fs.chmodSync(successor, 0o600);
  for (const name of names.toSorted((a, b) => isAcl(a) - isAcl(b))) {
    if (!copy(name) && name !== 'com.apple.provenance') lost.push(name);
  }
  return describeAttributes(lost);
}

/** Undefined if there is no telling. */
function listAttributes(file: string): string[] | undefined {
  if (process.platform === 'win32') return [];
  try {
    return loadLibrary()?.listAttributesSync(file);
  } catch (error) {
    return /not supported|not implemented/i.test(String(error)) ? [] : undefined;
  }
}

/** A full disk is an error and not a loss: with some room, the attribute can be kept. */
function succeeds(change: () => void): boolean {
  try {
    change();
    return true;
  } catch (error) {
    // The library's errors have no code, only the system's words.
    if (!/no space left|quota exceeded/i.test(String(error))) return false;
    throw Object.assign(error as Error, { code: 'ENOSPC' });
  }
}

function describeAttributes(names: string[] | undefined): string[] {
  if (!names) return ['any extended attributes and ACL, which could not be read on this system'];
  const others = names.filter((name) => !ACLS.includes(name)).sort();
  const noun = others.length === 1 ? 'attribute' : 'attributes';
  return [
    ...(others.length > 0 ? [`the extended ${noun} ${listSome(others, MOST_LISTED)}`] : []),
    ...(others.length < names.length ? ['the ACL'] : []),
  ];
}

function specialBitsOf({ mode }: fs.Stats): string[] {
  return Object.entries(SPECIAL_BITS).flatMap(([name, bit]) =>
    mode & bit ? `the ${name} bit` : [],
  );
}

function linksOf({ nlink }: fs.Stats): string[] {
  if (nlink < 2) return [];
  const keep = nlink === 2 ? 'keeps' : 'keep';
  return [`the hard link to ${count(nlink - 1, 'other name')}, which ${keep} the old bytes`];
}
