/** What a history operation did, as text. Each report names its draft. */

import type { Applied } from '../../draft/apply.ts';
import type { Draft } from '../../draft/draft.ts';
import { fileChangeOf, kindOf } from '../../draft/entry.ts';
import { describeConflict } from '../../draft/merge/conflict.ts';
import type { Synced } from '../../draft/sync.ts';
import type { Direction, Stepped } from '../../draft/undo.ts';
import { describeOperation } from '../../draft/undo.ts';
import { ExitCode, HamsterError } from '../../platform/errors.ts';
import { printableLine } from '../../platform/printable.ts';
import { count, listSome } from '../../platform/wording.ts';
import { KIND_LETTER } from './changes.ts';

const MOST_LISTED = 30;

export function describeApplied(draft: Draft, applied: Applied): string {
  const { changes, writes, folderWrites, merged, notes } = applied;
  if (changes.size === 0) return [...notes, `Draft ${draft.id} has nothing to apply.`].join('\n');

  const written = new Set([...writes, ...folderWrites].map(({ path }) => path));
  const lines = [...changes].slice(0, MOST_LISTED).map(([path, change]) => {
    const remark = merged.includes(path) ? '  (merged with your edits)' : '';
    const name = `${KIND_LETTER[kindOf(change)]} ${printableLine(path)}${fileChangeOf(change) ? '' : '/'}`;
    return `  ${name}${written.has(path) ? remark : '  (yours stays as it is)'}`;
  });
  if (changes.size > MOST_LISTED) lines.push(`  and ${changes.size - MOST_LISTED} more`);
  const rest = draft.changes.size > 0 ? [describeWhatIsLeft(draft)] : [];
  const title = `Applied ${count(changes.size, 'change')} from draft ${draft.id}:`;
  return [title, ...lines, ...rest, ...notes].join('\n');
}

export function describeDiscarded(draft: Draft, paths: string[]): string {
  if (paths.length === 0) return `Draft ${draft.id} has nothing to discard.`;
  const what = `${count(paths.length, 'change')} from draft ${draft.id}`;
  return `Discarded ${what}: ${listSome(paths)}. Undo brings ${paths.length > 1 ? 'them' : 'it'} back.`;
}

/** Conflicts make it an error, though the other paths were synced. */
export function describeSynced(draft: Draft, { updated, conflicts }: Synced): string {
  const done =
    updated.length > 0
      ? `Merged your edits into draft ${draft.id}: ${listSome(updated)}.`
      : `Draft ${draft.id} is up to date with your files.`;
  if (conflicts.length === 0) return done;

  const title = `Draft ${draft.id} has ${count(conflicts.length, 'conflict')}, left as it was:`;
  const lines = [title, ...conflicts.map((conflict) => `  ${describeConflict(conflict)}`)];
  throw new HamsterError([...(updated.length > 0 ? [done] : []), ...lines].join('\n'), {
    hint: 'Sync with `--take mine` or `--take draft`, or with `--take both` for markers to edit.',
    exitCode: ExitCode.conflict,
  });
}

export function describeStepped(draft: Draft, direction: Direction, stepped: Stepped): string {
  const { operations, writes, notes } = stepped;
  if (operations.length === 0) {
    return [...notes, `Draft ${draft.id} has nothing to ${direction}.`].join('\n');
  }
  const lines = operations.map((operation) => {
    const paths =
      operation.kind === 'turn' || operation.kind === 'exec' ? operation.steps : undefined;
    const where = paths ? ` (${listSome([...paths.keys()])})` : '';
    const verb = direction === 'undo' ? 'Undid' : 'Redid';
    return `${verb} the ${describeOperation(operation)}${where} in draft ${draft.id}.`;
  });
  if (writes.length > 0)
    lines.push(`Changed in your project: ${listSome(writes.map(({ path }) => path))}.`);
  const wayBack = direction === 'undo' ? ' Redo reverses this.' : '';
  return [...lines, describeWhatIsLeft(draft) + wayBack, ...notes].join('\n');
}

export function describeWhatIsLeft({ changes }: Draft): string {
  return changes.size === 0
    ? 'Nothing is pending.'
    : `Pending now: ${count(changes.size, 'change')}.`;
}

export function describeRestored(draft: Draft, number: number): string {
  return `Draft ${draft.id} is as it was after operation ${number}. ${describeWhatIsLeft(draft)}`;
}
