/** Holds what a model claims against the files, so that every finding names a real line. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { contentOf } from '../../draft/diff/file-diff.ts';
import { resolvePath } from '../../draft/resolve-path.ts';
import { decodeLine, hasLines, splitLines } from '../../draft/text.ts';
import { HamsterError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import { isHidden } from '../../tools/locate.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Finding } from './finding.ts';

const LONGEST_CODE = 200;

/** Undefined if there is no such file, or no such line in it. */
export function placeFinding(
  claim: Finding,
  workspace: Workspace,
  diffs: ReadonlyMap<string, FileDiff>,
): Finding | undefined {
  const file = openFile(claim.path, workspace, diffs);
  const line = file && findLine(file.lines, claim);
  if (!file || line === undefined) return undefined;
  const text = workspace.sandbox.secrets.mask.apply(file.lines[line - 1] ?? '');
  const code = claim.category === 'secret' ? '' : headline(text, LONGEST_CODE);
  return { ...claim, path: file.path, line, code };
}

/** Models copy better than they count, so the nearest line that holds the quotation wins. */
function findLine(lines: readonly string[], { line, code }: Finding): number | undefined {
  const quoted = code.split('\n')[0]?.trim() ?? '';
  const [nearest] = lines
    .flatMap((text, index) => (quoted !== '' && text.includes(quoted) ? [index + 1] : []))
    .sort((a, b) => Math.abs(a - line) - Math.abs(b - line));
  return nearest ?? (line >= 1 && line <= lines.length ? line : undefined);
}

function openFile(
  named: string,
  workspace: Workspace,
  diffs: ReadonlyMap<string, FileDiff>,
): { path: string; lines: string[] } | undefined {
  const { draft } = workspace;
  try {
    const path = diffs.has(named) ? named : resolvePath(draft, named);
    if (isHidden(workspace, path)) return undefined;
    const diff = diffs.get(path);
    const entry = diff?.kind === 'deleted' ? diff.before : (diff?.after ?? draft.entry(path));
    const content = contentOf(draft.project.blobs, entry);
    return hasLines(content) ? { path, lines: splitLines(content).map(decodeLine) } : undefined;
  } catch (error) {
    if (error instanceof HamsterError) return undefined;
    throw error;
  }
}
