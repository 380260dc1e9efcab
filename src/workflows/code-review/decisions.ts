/**
 * What the user has decided about critical findings, so that the next review does not ask again.
 */

import { join } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../draft/blobs.ts';
import { contentOf, type FileDiff } from '../../draft/diff/file-diff.ts';
import type { Project } from '../../draft/project.ts';
import { splitLines } from '../../draft/text.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { UsageError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import { printableLine } from '../../platform/printable.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';
import { isHidden } from '../../tools/files/locate.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type Finding, isCritical } from './finding.ts';

const decisionSchema = z.enum(['open', 'acknowledged', 'false-positive']);
const recordSchema = z.object({ id: z.string(), place: z.string(), decision: decisionSchema });
const fileSchema = z.object({ format: z.literal(1), findings: z.array(recordSchema) });

export type FindingDecision = z.infer<typeof decisionSchema>;
type DecisionRecord = z.infer<typeof recordSchema>;

export interface TrackedFinding extends Finding {
  id: string;
  /** `fixed` is never stored: a fix may be discarded, and the next review looks again. */
  resolution: FindingDecision | 'fixed';
}

const LINES_AROUND = 2;
const MOST_OPEN_KEPT = 500;

/** Gives each finding its id, and whatever was decided about it before. */
export function trackFindings(
  workspace: Workspace,
  diffs: readonly FileDiff[],
  findings: readonly Finding[],
): Promise<TrackedFinding[]> {
  return withRecords(workspace.draft.project, (records) =>
    findings.map((finding) => {
      const id = idOf(finding, workspace, diffs);
      const decision = records.get(id)?.decision ?? 'open';
      const place = `${finding.path}:${finding.line}`;
      if (isCritical(finding)) records.set(id, { id, place, decision });
      return { id, ...finding, resolution: decision };
    }),
  );
}

/** Returns the finding's file and line. */
export function recordDecision(
  project: Project,
  id: string,
  decision: FindingDecision,
): Promise<string> {
  return withRecords(project, (records) => {
    const record = records.get(id.trim().toLowerCase());
    if (!record) {
      const message = `No review of this project has had a critical finding "${printableLine(id)}".`;
      throw new UsageError(message, 'A review shows each id in brackets.');
    }
    record.decision = decision;
    return record.place;
  });
}

/**
 * The id is a hash of the code, not of the model's words or the line's number. So a decision
 * survives edits elsewhere in the file, and lapses when the code that it was about changes.
 */
function idOf(
  { category, path, line }: Finding,
  workspace: Workspace,
  diffs: readonly FileDiff[],
): string {
  const { draft } = workspace;
  const diff = diffs.find((candidate) => candidate.path === path);
  const entry = diff?.kind === 'deleted' ? diff.before : (diff?.after ?? draft.entry(path));
  const lines = splitLines(contentOf(draft.project.blobs, entry)).map((text) => text.trim());
  const around = lines.slice(Math.max(0, line - 1 - LINES_AROUND), line + LINES_AROUND);
  const code = isHidden(workspace, path) ? lines : [lines[line - 1], ...around];
  return hashOf(Buffer.from([category, path, ...code].join('\0'))).slice(0, 8);
}

function withRecords<T>(
  project: Project,
  work: (records: Map<string, DecisionRecord>) => T,
): Promise<T> {
  const file = join(project.folder, 'findings.json');
  return withLock(`${file}.lock`, { subject: 'The list of review findings' }, () => {
    const loss = 'A review will ask again about findings that you had decided.';
    const stored = readOrSetAside(file, fileSchema, loss)?.findings ?? [];
    const records = new Map(stored.map((record) => [record.id, record]));
    const result = work(records);
    const all = [...records.values()];
    const decided = all.filter(({ decision }) => decision !== 'open');
    const open = all.filter(({ decision }) => decision === 'open').slice(-MOST_OPEN_KEPT);
    replaceFile(file, JSON.stringify({ format: 1, findings: [...decided, ...open] }));
    return result;
  });
}
