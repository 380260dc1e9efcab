/**
 * The changes that a code review or a QA run looks at: a draft's pending ones, or a branch's.
 *
 * A branch is read with git's plumbing commands only, since `git diff` would rewrite the index.
 */

import type { Blobs } from '../draft/blobs.ts';
import { diffChange, diffEntries, type FileDiff } from '../draft/diff/file-diff.ts';
import { MAX_FILE_BYTES, unlessUnreadable } from '../draft/disk.ts';
import type { Draft } from '../draft/draft.ts';
import { ABSENT, type Base, fileChangeOf, sameContent, UNKNOWN } from '../draft/entry.ts';
import { isDraftPath, isWithin } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { HamsterError, UsageError } from '../platform/errors.ts';
import { askGit, splitRecords } from '../platform/git.ts';
import { printableLine } from '../platform/printable.ts';
import { matchesPatterns } from '../platform/secrets/names.ts';
import { count } from '../platform/wording.ts';
import { BUILT_IN_IGNORES, parseBatch } from '../sandbox/index.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { commitOf, findDefaultBranch, requireHead } from './repository.ts';

export interface SubjectChoice {
  /** Look at the branch, even if the draft has pending changes. */
  branch?: boolean | undefined;
  /** Look at the branch, and compare it with this in place of the default branch. */
  base?: string | undefined;
  /** Look only at what lies under these paths. */
  paths?: readonly string[] | undefined;
}

export interface ChangeSubject {
  kind: 'draft' | 'branch';
  title: string;
  /** The commit that a branch is compared with. */
  base: string | undefined;
  /** In path order. The new side of each is what the draft shows. */
  diffs: FileDiff[];
  /** What the author said of the changes: the draft's tasks, or the branch's commit subjects. */
  intent: string[];
}

const MOST_FILES = 5000;
const MOST_INTENTS = 30;

export async function findSubject(
  workspace: Workspace,
  choice: SubjectChoice,
): Promise<ChangeSubject> {
  const { draft, sandbox } = workspace;
  await sandbox.collect();
  const isDraft = draft.changes.size > 0 && !choice.branch && choice.base === undefined;
  if (isDraft) return draftSubject(draft, choice);
  return branchSubject(draft, await findBranchBase(draft.project, choice.base), choice);
}

function draftSubject(draft: Draft, choice: SubjectChoice): ChangeSubject {
  const { changes, operations } = draft.history;
  const diffs = select([...changes.keys()], choice).flatMap((path) => {
    const change = fileChangeOf(changes.get(path));
    return change ? [diffChange(draft, path, change)] : [];
  });
  const intent = operations
    .filter(({ kind, steps }) => kind === 'turn' && diffs.some(({ path }) => steps.has(path)))
    .map(({ label }) => label)
    .slice(-MOST_INTENTS);
  return { kind: 'draft', title: `draft ${draft.id}`, base: undefined, diffs, intent };
}

async function branchSubject(
  draft: Draft,
  base: BranchBase,
  choice: SubjectChoice,
): Promise<ChangeSubject> {
  const { project, changes } = draft;
  const paths = select([...(await listChangedPaths(project, base)), ...changes.keys()], choice);
  const entries = await readEntriesAt(project, base.commit, paths);
  const diffs = [...entries].flatMap(([path, before]) => diffSince(draft, path, before) ?? []);

  const log = ['log', '--no-merges', '--no-show-signature', '--format=%s', `-${MOST_INTENTS}`];
  const subjects = await askGit(project.root, [...log, `${base.commit}..${base.head}`, '--']);
  const intent = subjects.toString().split('\n').filter(Boolean).reverse();
  const title = changes.size > 0 ? `${base.title}, with draft ${draft.id}` : base.title;
  return { kind: 'branch', title, base: base.commit, diffs, intent };
}

function diffSince(draft: Draft, path: string, before: Base): FileDiff | undefined {
  const { blobs } = draft.project;
  const after = unlessUnreadable(() => draft.entry(path));
  if (before.kind === 'unknown' || after.kind === 'unknown') {
    return { ...diffEntries(blobs, path, ABSENT, ABSENT), kind: 'modified', isBinary: true };
  }
  // Of a file's mode, git keeps only whether it is executable.
  if (before.kind === 'file' && after.kind === 'file') {
    const runsAlike = (before.mode & 0o100) === (after.mode & 0o100);
    if (runsAlike && before.hash === after.hash) return undefined;
    return diffEntries(blobs, path, runsAlike ? { ...before, mode: after.mode } : before, after);
  }
  return sameContent(before, after) ? undefined : diffEntries(blobs, path, before, after);
}

function select(all: string[], { paths }: SubjectChoice): string[] {
  const isChosen = (path: string): boolean => paths?.some((top) => isWithin(path, top)) ?? true;
  const chosen = [...new Set(all)].filter(isChosen).sort();
  if (chosen.length <= MOST_FILES) return chosen;
  const limit = MOST_FILES.toLocaleString('en-US');
  throw new HamsterError(`${count(chosen.length, 'file')} differ, over the limit of ${limit}.`, {
    hint: 'Name a nearer commit with --base, or have git ignore what is generated.',
  });
}

/** The commit from which the checked-out branch's own work starts. */
export interface BranchBase {
  commit: string;
  head: string;
  /** For example, `feature/login against main`. */
  title: string;
}

export async function findBranchBase(project: Project, named?: string): Promise<BranchBase> {
  const { root } = project;
  const head = await requireHead(project, 'no branch to compare');
  const branch = project.branch();
  const { name, refs } =
    named === undefined ? await usualBase(root, branch) : await namedBase(root, named);

  // Given both copies of the default branch, git takes the later base, so a stale one does no harm.
  const found = await askGit(root, ['merge-base', head, ...refs], { answers: [1] });
  const commit = found.toString().trim();
  const title = `${branch ?? `detached HEAD ${head.slice(0, 7)}`} against ${name}`;
  if (commit) return { commit, head, title };
  throw new HamsterError(`HEAD and ${printableLine(name)} have no commit in common.`, {
    hint: 'In a shallow clone, run `git fetch --unshallow`. Otherwise name another with --base.',
  });
}

type BaseRefs = { name: string; refs: string[] };

async function namedBase(root: string, name: string): Promise<BaseRefs> {
  const commit = await commitOf(root, name);
  if (commit) return { name, refs: [commit] };
  const hint = '`git branch --all` lists the branches.';
  throw new UsageError(`There is no branch or commit "${printableLine(name)}".`, hint);
}

async function usualBase(root: string, branch: string | undefined): Promise<BaseRefs> {
  const found = await findDefaultBranch(root);
  if (!found) {
    const hint = 'Name the branch or commit to compare with, as in --base HEAD~3.';
    throw new UsageError('No default branch, such as main or master, was found.', hint);
  }
  const { name, remote, refs } = found;
  if (name !== branch) return found;
  // On the default branch itself, the work is what has not been pushed, or else not committed.
  if (remote) return { name: `${remote}/${name}`, refs: refs.slice(0, 1) };
  return { name: 'its last commit', refs: ['HEAD'] };
}

/**
 * `git status` runs the clean filter on files that may have changed, and LFS's filter writes to
 * `.git`.
 */
const WITHOUT_LFS = ['process=', 'clean=', 'required=false'].flatMap((setting) => [
  '-c',
  `filter.lfs.${setting}`,
]);
const LFS_POINTER = 'version https://git-lfs.github.com/spec/';
const TREE_ENTRY = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s;
const LINK_MODE = '120000';
const PATHS_PER_COMMAND = 100;

/** The paths that were committed since the base, are edited, or are new and not ignored. */
async function listChangedPaths({ root }: Project, base: BranchBase): Promise<string[]> {
  const status = ['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules', '-uall'];
  const [committed, uncommitted] = await Promise.all([
    askGit(root, ['diff-tree', '-r', '-z', '--name-only', base.commit, base.head]),
    askGit(root, [...WITHOUT_LFS, ...status]),
  ]);
  const isOutput = (record: string): boolean =>
    record.startsWith('??') && matchesPatterns(record.slice(3), BUILT_IN_IGNORES);
  const edited = splitRecords(uncommitted)
    .filter((record) => !isOutput(record))
    .map((record) => record.slice(3));
  return [...splitRecords(committed), ...edited].filter(isDraftPath);
}

/**
 * What `commit` has at each path, with its content put in the blobs. What a draft cannot hold is
 * `unknown`.
 */
async function readEntriesAt(
  project: Project,
  commit: string,
  paths: readonly string[],
): Promise<Map<string, Base>> {
  const { root, blobs } = project;
  const entries = new Map(paths.map((path): [string, Base] => [path, ABSENT]));
  const wanted: { path: string; mode: string; id: string }[] = [];
  for (const record of splitRecords(await askGit(root, ['ls-tree', '-r', '-l', '-z', commit]))) {
    const [, mode = '', id = '', size, path = ''] = TREE_ENTRY.exec(record) ?? [];
    if (!entries.has(path)) continue;
    entries.set(path, UNKNOWN);
    if (Number(size) <= MAX_FILE_BYTES) wanted.push({ path, mode, id });
  }

  const input = wanted.map(({ id }) => `${id}\n`).join('');
  const contents = [...parseBatch(await askGit(root, ['cat-file', '--batch'], { input }))];
  const converted = await checkedOutWithCrlf(
    root,
    wanted.map(({ path }) => path),
  );
  for (const [index, { path, mode }] of wanted.entries()) {
    const content = contents[index];
    if (content)
      entries.set(path, entryOf(blobs, mode, converted.has(path) ? withCrlf(content) : content));
  }
  return entries;
}

function entryOf(blobs: Blobs, mode: string, content: Buffer): Base {
  if (mode === LINK_MODE) return { kind: 'symlink', target: content.toString() };
  if (content.toString('latin1', 0, LFS_POINTER.length) === LFS_POINTER) return UNKNOWN;
  return { kind: 'file', hash: blobs.put(content), mode: Number.parseInt(mode, 8) & 0o777 };
}

/**
 * The files that git checks out with CRLF, by `core.autocrlf` or `eol=crlf`. Unconverted, their
 * every line would differ.
 */
async function checkedOutWithCrlf(root: string, paths: readonly string[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (let start = 0; start < paths.length; start += PATHS_PER_COMMAND) {
    const some = paths.slice(start, start + PATHS_PER_COMMAND);
    const args = ['--literal-pathspecs', 'ls-files', '--eol', '-z', '--', ...some];
    for (const record of splitRecords(await askGit(root, args))) {
      if (/^i\/lf +w\/crlf /.test(record)) found.add(record.slice(record.indexOf('\t') + 1));
    }
  }
  return found;
}

function withCrlf(content: Buffer): Buffer {
  return Buffer.from(content.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
}
