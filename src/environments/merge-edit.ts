/**
 * Lays an edit over what others have saved since its author looked. The page shares this file, to
 * bring a refused form up to date.
 */

/** What people call each field of a repo. */
export const REPO_FIELDS = {
  name: 'folder name',
  source: 'address',
  branch: 'branch',
  install: 'install command',
  build: 'build command',
  test: 'test command',
  run: 'run command',
} as const;

export type RepoField = keyof typeof REPO_FIELDS;
const REPO_FIELD_NAMES = Object.keys(REPO_FIELDS) as RepoField[];

export interface EditVersions<T> {
  /** What the author of the edit saw. */
  was: T;
  edited: T;
  now: T;
}

export interface MergedEdit<T> {
  /** Where both sides changed one thing, this holds the edit's version. */
  value: T;
  /** Each a clause on what somebody else did: `changed the name to "web"`. */
  conflicts: string[];
}

type Text = string | null | undefined;
type EditedRepo = { source: string } & { [Field in RepoField]?: string | undefined };

/** `subject` names the field: `the name`. A blank is the same as no value. */
export function mergeField<T extends Text>(
  subject: string,
  versions: EditVersions<T>,
): MergedEdit<T> {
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

/** Each repo is merged field by field. */
export function mergeRepos<T extends EditedRepo>(
  versions: EditVersions<readonly T[]>,
): MergedEdit<T[]> {
  const { was, edited, now } = versions;
  const merged: MergedEdit<T[]> = { value: [], conflicts: [] };
  const theirs = new Set(now);
  for (const repo of edited) {
    const old = counterpartOf(repo, edited, was);
    const present = old ? counterpartOf(old, was, now) : counterpartOf(repo, edited, now);
    if (present && theirs.delete(present)) {
      const { value, conflicts } = mergeRepo(old, repo, present);
      merged.value.push(value);
      merged.conflicts.push(...conflicts);
    } else if (!isSameRepo(repo, old)) {
      if (old) merged.conflicts.push(`removed the repo ${folderNameOf(old)}`);
      merged.value.push(repo);
    }
  }
  for (const repo of theirs) {
    const old = counterpartOf(repo, now, was);
    if (!old) merged.value.push(repo);
    else merged.conflicts.push(...changedFields(old, repo).map((it) => describeField(repo, it)));
  }
  return merged;
}

function mergeRepo<T extends EditedRepo>(was: T | undefined, edited: T, now: T): MergedEdit<T> {
  const fields = REPO_FIELD_NAMES.map((field) => {
    const versions = {
      was: was && fieldOf(was, field),
      edited: fieldOf(edited, field),
      now: fieldOf(now, field),
    };
    return [
      field,
      mergeField(`the ${REPO_FIELDS[field]} of ${folderNameOf(now)}`, versions),
    ] as const;
  });
  const value = { ...edited, ...Object.fromEntries(fields.map(([name, it]) => [name, it.value])) };
  return { value, conflicts: fields.flatMap(([, { conflicts }]) => conflicts) };
}

/** The repo among `others` that has its name, or else its address under a name that is gone. */
export function counterpartOf<T extends EditedRepo>(
  repo: T,
  own: readonly T[],
  others: readonly T[],
): T | undefined {
  const named = (repos: readonly T[], like: T): T | undefined =>
    repos.find((each) => folderNameOf(each) === folderNameOf(like));
  return named(others, repo) ?? others.find((it) => it.source === repo.source && !named(own, it));
}

export function changedFields(before: EditedRepo, after: EditedRepo): RepoField[] {
  return REPO_FIELD_NAMES.filter(
    (it) => (fieldOf(before, it) || '') !== (fieldOf(after, it) || ''),
  );
}

export function describeField(repo: EditedRepo, field: RepoField): string {
  return describeChange(`the ${REPO_FIELDS[field]} of ${folderNameOf(repo)}`, fieldOf(repo, field));
}

function fieldOf(repo: EditedRepo, field: RepoField): string | undefined {
  return field === 'name' ? folderNameOf(repo) : repo[field];
}

export function folderNameOf({ name, source }: EditedRepo): string {
  return name ?? nameAfter(source);
}

export function isSameRepo(a: EditedRepo, b: EditedRepo | undefined): boolean {
  return b !== undefined && changedFields(a, b).length === 0;
}

/** What a repo is called unless it is given a name. The page shares this file. */
export function nameAfter(source: string): string {
  const path = source.replace(/[\\/]*(\.git)?[\\/]*$/, '');
  const last = path.split(/[\\/:]/).at(-1) ?? '';
  const name = last.replace(/[^\w.-]+/g, '-').replace(/^[.-]+/, '');
  return name.slice(0, 64) || 'repo';
}
