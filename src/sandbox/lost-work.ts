/**
 * Finds where the draft throws away work that the user has not committed, as `git checkout` or a
 * blind `echo x > file` does. It goes by what each command did, and not by the command's name.
 */

import type { ViewWrite } from '../draft/absorb.ts';
import { contentOf } from '../draft/diff/file-diff.ts';
import type { Draft } from '../draft/draft.ts';
import { type Base, fileChangesOf } from '../draft/entry.ts';
import type { Project } from '../draft/project.ts';
import { type ChangeContext, dropsUncommitted, type FileVersions } from '../draft/uncommitted.ts';
import { readCommitted } from './repository.ts';

/** A tool rewrites such a file from what it reads there, so only a reset or a deletion loses it. */
const LOCKFILE = /(^|\/)([^/]*[.-]lock(\.json|\.yaml|b)?|npm-shrinkwrap\.json|go\.sum)$/;

const LFS_POINTER = /^version https:\/\/git-lfs\S+\noid sha256:([\da-f]{64})\n/;

/** One path, before and after a change. */
interface PathChange {
  path: string;
  from: Base;
  to: Base;
}

/**
 * The paths at which one command's writes erased uncommitted work. Work that was only moved counts
 * too, since its new file may be removed later. `findLostWork` makes the final decision.
 */
export function findErasing(
  draft: Draft,
  writes: readonly ViewWrite[],
  { command, hasRead }: { command: string; hasRead(path: string): boolean },
): Promise<Set<string>> {
  const steps = writes.map(({ path, shown, now }) => ({ path, from: shown, to: now }));
  // A file that the draft itself has added holds nothing of the user's.
  const suspects = steps.filter(({ path }) => draft.changes.get(path)?.base.kind !== 'absent');
  return judge(draft.project, suspects, [], (path) => ({
    command,
    isKnown: hasRead(path) || LOCKFILE.test(path),
  }));
}

/** The pending paths where work that was erased is still missing, and still not committed. */
export function findLostWork({ project, changes }: Draft): Promise<Set<string>> {
  const steps = [...fileChangesOf(changes)].map(([path, { base, current }]) => ({
    path,
    from: base,
    to: current,
  }));
  const suspects = steps.filter(({ path }) => {
    const { command, erased } = changes.get(path) ?? {};
    // A command's change that was never judged is judged now.
    return erased === undefined ? command !== undefined : erased !== false;
  });
  return judge(project, suspects, steps, () => ({}));
}

async function judge(
  project: Project,
  suspects: readonly PathChange[],
  all: readonly PathChange[],
  circumstancesOf: (path: string) => Omit<ChangeContext, 'others'>,
): Promise<Set<string>> {
  const read = (entry: Base): Buffer | undefined =>
    entry.kind === 'file' || entry.kind === 'symlink' ? contentOf(project.blobs, entry) : undefined;
  const versionsOf = ({ from, to }: PathChange): Pick<FileVersions, 'before' | 'after'> => ({
    before: read(from),
    after: read(to),
  });
  const identityOf = (entry: Base): string =>
    entry.kind === 'file' ? entry.hash : JSON.stringify(entry);
  // A file that reappears whole under another name was moved.
  const written = new Set(all.map(({ to }) => identityOf(to)));
  // A new file may be one that the user had deleted.
  const open = suspects.filter(
    ({ from }) =>
      from.kind === 'absent' || (from.kind !== 'unknown' && !written.has(identityOf(from))),
  );
  const committed = await readCommitted(
    project,
    open.map(({ path }) => path),
  );
  const lost = open.filter((step) => {
    const version = committed.get(step.path);
    if (version === undefined) return false;
    function* others(): Generator<Pick<FileVersions, 'before' | 'after'>> {
      for (const other of all)
        if (other !== step && other.to.kind === 'file') yield versionsOf(other);
    }
    // Git LFS commits a file's hash in its place.
    const hash = LFS_POINTER.exec(version?.toString('latin1', 0, 200) ?? '')?.[1];
    const stored = [step.from, step.to].find((it) => it.kind === 'file' && it.hash === hash);
    const versions = {
      committed: stored ? read(stored) : (version ?? undefined),
      ...versionsOf(step),
    };
    return dropsUncommitted(versions, { ...circumstancesOf(step.path), others });
  });
  return new Set(lost.map(({ path }) => path));
}
