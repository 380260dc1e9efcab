/**
 * Lays an edit over what others have saved since its author looked. The page shares this file, to
 * bring a refused form up to date.
 */

import type { Repo } from './api.ts';
import { nameAfter } from './repos/name-after.ts';

/** What people call each field of a repo. */
export const REPO_FIELDS = {
  source: 'address',
  branch: 'branch',
  install: 'install command',
  build: 'build command',
  test: 'test command',
  run: 'run command',
} as const;

export type RepoField = keyof typeof REPO_FIELDS;
export const REPO_FIELD_NAMES = Object.keys(REPO_FIELDS) as RepoField[];

export interface Versions<T> {
  /** What the author of the edit saw. */
  was: T;
  edited: T;
  now: T;
}

export interface Merged<T> {
  /** Where both sides changed one thing, this holds the edit's version. */
  value: T;
  /** Each a clause on what somebody else did: `changed the name to "web"`. */
  conflicts: string[];
}

type Text = string | null | undefined;
type EditedRepo = Omit<Repo, 'name'> & { name?: string | undefined };

/** `subject` names the field: `the name`. A blank is the same as no value. */
export function mergeField<T extends Text>(subject: string, versions: Versions<T>): Merged<T> {
  const { was, edited, now } = versions;
  const isSame = (a: Text, b: Text): boolean => (a || null) === (b || null);
  if (isSame(edited, was)) return { value: now, conflicts: [] };
  const isClean = isSame(now, was) || isSame(now, edited);
  return { value: edited, conflicts: isClean ? [] : [describeChange(subject, now)] };
}

export function describeChange(subject: string, value: Text): string {
  if (!value) return `removed ${subject}`;
  return `changed ${subject} to "${value.length > 200 ? `${value.slice(0, 200)}…` : value}"`;
}

/** Repos are paired by name, and merged field by field. */
export function mergeRepos<T extends EditedRepo>(versions: Versions<readonly T[]>): Merged<T[]> {
  const { was, edited, now } = versions;
  const merged: Merged<T[]> = { value: [], conflicts: [] };
  for (const repo of edited) {
    const name = folderNameOf(repo);
    const [old, present] = [findRepo(was, name), findRepo(now, name)];
    if (present) {
      const fields = REPO_FIELD_NAMES.map((field) => {
        const own = { was: old?.[field], edited: repo[field], now: present[field] };
        const { value, conflicts } = mergeField(`the ${REPO_FIELDS[field]} of ${name}`, own);
        merged.conflicts.push(...conflicts);
        return [field, value];
      });
      merged.value.push({ ...repo, name, ...Object.fromEntries(fields) });
    } else if (!old || !isSameRepo(old, repo)) {
      if (old) merged.conflicts.push(`removed the repo ${name}`);
      merged.value.push(repo);
    }
  }
  for (const repo of now.filter((each) => !findRepo(edited, folderNameOf(each)))) {
    const old = findRepo(was, folderNameOf(repo));
    if (!old) merged.value.push(repo);
    else if (!isSameRepo(old, repo)) merged.conflicts.push(`edited the repo ${folderNameOf(repo)}`);
  }
  return merged;
}

export function folderNameOf({ name, source }: EditedRepo): string {
  return name ?? nameAfter(source);
}

export function isSameRepo(a: EditedRepo, b: EditedRepo | undefined): boolean {
  if (!b || folderNameOf(a) !== folderNameOf(b)) return false;
  return REPO_FIELD_NAMES.every((field) => (a[field] || '') === (b[field] || ''));
}

export function findRepo<T extends EditedRepo>(repos: readonly T[], name: string): T | undefined {
  return repos.find((repo) => folderNameOf(repo) === name);
}
