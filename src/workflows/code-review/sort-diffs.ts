/** Which changed files a model gets to read. */

import picomatch from 'picomatch';
import type { Settings } from '../../config/settings.ts';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { isSecretPath } from '../../platform/secrets/names.ts';
import type { Finding } from './finding.ts';

export interface Skipped {
  path: string;
  reason: 'binary' | 'generated' | 'moved' | 'secret';
}

export interface SortedDiffs {
  readable: FileDiff[];
  skipped: Skipped[];
  /** One for each secret file that the change writes. That takes no model to see. */
  findings: Finding[];
}

export const isGenerated: (path: string) => boolean = picomatch(
  [
    '**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,go.sum,*.lock}',
    '**/*.{min.js,min.css,js.map,css.map}',
  ],
  { dot: true },
);

export function sortDiffs(diffs: readonly FileDiff[], settings: Settings): SortedDiffs {
  const sorted: SortedDiffs = { readable: [], skipped: [], findings: [] };
  const moved = findMoved(diffs);
  for (const diff of diffs) {
    const { path, kind } = diff;
    const reason = whySkipped(diff, settings) ?? (moved.has(diff) ? 'moved' : undefined);
    if (reason) sorted.skipped.push({ path, reason });
    else sorted.readable.push(diff);
    if (reason === 'secret' && kind !== 'deleted') sorted.findings.push(secretFile(path));
  }
  return sorted;
}

function whySkipped(diff: FileDiff, settings: Settings): Skipped['reason'] | undefined {
  if (isSecretPath(diff.path, settings)) return 'secret';
  if (diff.isBinary) return 'binary';
  return isGenerated(diff.path) ? 'generated' : undefined;
}

/** Both ends of each move that left the file's bytes as they were. */
function findMoved(diffs: readonly FileDiff[]): Set<FileDiff> {
  const deleted = new Map<string, FileDiff>();
  for (const diff of diffs) {
    if (diff.kind === 'deleted' && diff.before.kind === 'file') deleted.set(diff.before.hash, diff);
  }
  return new Set(
    diffs.flatMap((diff) => {
      const from =
        diff.kind === 'added' && diff.after.kind === 'file' && deleted.get(diff.after.hash);
      return from ? [from, diff] : [];
    }),
  );
}

function secretFile(path: string): Finding {
  return {
    severity: 'critical',
    category: 'secret',
    path,
    line: 1,
    code: '',
    problem: 'The change includes a file of the kind that holds secrets. No model was shown it.',
    fix: 'Keep it out of git, and replace any secret in it that has been pushed.',
  };
}
