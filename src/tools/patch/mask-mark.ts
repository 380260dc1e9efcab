import type { Edit } from '../../draft/edit.ts';
import type { Entry } from '../../draft/entry.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { ToolContext } from '../tool.ts';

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
    hint: 'Nothing was written. Patch around that text, or have the code look the value up.',
  });
}
