import { type FileDiff, shownPath } from '../../draft/diff/file-diff.ts';
import { describeSize, KIND_LETTER } from '../../operations/reports/changes.ts';
import { printableLine } from '../../platform/printable.ts';
import { count } from '../../platform/wording.ts';
import { renderDiff } from '../diff/render-diff.ts';
import { theme } from '../theme.ts';
import type { Transcript } from './transcript.ts';

/** More than this would push everything else out of a usual scrollback. */
const MOST_LINES = 2000;

export function showDiffs(files: readonly FileDiff[], transcript: Transcript): void {
  let room = MOST_LINES;
  for (const [index, file] of files.entries()) {
    if (room <= 0) {
      const left = count(files.length - index, 'more file');
      transcript.say(`… and ${left}. /pick goes through all of them.`);
      return;
    }
    const lines = renderDiff(file, { columns: transcript.width, maxLines: room });
    transcript.add([titleOf(file), ...lines]);
    room -= lines.length;
  }
}

function titleOf(file: FileDiff): string {
  const name = theme.strong(printableLine(shownPath(file)));
  return `${KIND_LETTER[file.kind]} ${name}  ${theme.muted(describeSize(file))}`;
}
