/** What a review or a QA run looks at: a draft's pending changes, or a branch's. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { diffChange, diffEntries } from '../../draft/diff/file-diff.ts';
import { unlessUnreadable } from '../../draft/disk.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Base } from '../../draft/entry.ts';
import { ABSENT, fileChangeOf, sameContent } from '../../draft/entry.ts';
import { isWithin } from '../../draft/paths.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit } from '../../platform/git.ts';
import { count } from '../../platform/wording.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { BranchBase } from './branch-base.ts';
import { findBranchBase } from './branch-base.ts';
import { listChangedPaths, readEntriesAt } from './branch-files.ts';

export interface SubjectChoice {
  /** The branch, though the draft has pending changes. */
  branch?: boolean | undefined;
  /** The branch, against this in place of the default one. */
  base?: string | undefined;
  /** Only what lies under these. */
  paths?: readonly string[] | undefined;
}

export interface Subject {
  kind: 'draft' | 'branch';
  title: string;
  /** The commit that a branch is compared with. */
  base: string | undefined;
  /** In path order. Each ends in what the draft shows. */
  diffs: FileDiff[];
  /** What the author said of the changes: the draft's tasks, or the branch's commit subjects. */
  intent: string[];
}

const MOST_FILES = 5000;
const MOST_INTENTS = 30;

export async function findSubject(workspace: Workspace, choice: SubjectChoice): Promise<Subject> {
  const { draft, sandbox } = workspace;
  await sandbox.collect();
  const isDraft = draft.changes.size > 0 && !choice.branch && choice.base === undefined;
  if (isDraft) return draftSubject(draft, choice);
  return branchSubject(draft, await findBranchBase(draft.project, choice.base), choice);
}

function draftSubject(draft: Draft, choice: SubjectChoice): Subject {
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
): Promise<Subject> {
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
  // Of a mode, git keeps only whether the file runs.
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
