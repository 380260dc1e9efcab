import { contentOf, diffChange } from '../../draft/diff/file-diff.ts';
import type { Edit } from '../../draft/edit.ts';
import { type Entry, fileChangeOf } from '../../draft/entry.ts';
import { HamsterError } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import { ANY_MARK } from '../../sandbox/doors/mask.ts';
import { addsMask } from '../../workspace/flags.ts';
import type { ToolContext } from '../tool.ts';

const ADVICE = 'Patch around that text, or have the code look the value up.';

/** A model that copies what it was shown would save the mark in place of the text behind it. */
export function refuseMaskMark({ from, to }: Edit, workspace: ToolContext['workspace']): void {
  const { blobs } = workspace.draft.project;
  const { marks } = workspace.sandbox.secrets.mask;

  const textOf = (entry: Entry): string =>
    entry.kind === 'file' ? blobs.read(entry.hash).toString() : '';
  const [before, after] = [textOf(from), textOf(to)];
  if (!after.includes('[masked ')) return;
  const added = marks.find((mark) => after.split(mark).length > before.split(mark).length);
  if (!added) return;
  throw new HamsterError(`${added} stands for text that you are not shown, and cannot be saved.`, {
    hint: `Nothing was written. ${ADVICE}`,
  });
}

/** A patch that quotes a mark can never match, and the nearest lines would look just like it. */
export function refuseMaskedTarget(target: string, content: Buffer): void {
  const mark = target.match(ANY_MARK)?.find((it) => !content.includes(it));
  if (!mark) return;
  throw new HamsterError(`${mark} stands for text that you are not shown, so it matches nothing.`, {
    hint: ADVICE,
  });
}

/** What to tell a model whose command has written marks into the files at `paths`. */
export function noteSavedMarks(
  { draft }: ToolContext['workspace'],
  paths: readonly string[],
): string[] {
  const marked = paths.filter((path) => {
    const change = fileChangeOf(draft.changes.get(path));
    if (!change || !contentOf(draft.project.blobs, change.current).includes('[masked '))
      return false;
    return addsMask(diffChange(draft, path, change));
  });
  const problem =
    'now has a [masked …] mark in place of a real value, so it cannot be applied as it is';
  return marked.length > 0 ? [`${listSome(marked)} ${problem}. ${ADVICE}`] : [];
}
