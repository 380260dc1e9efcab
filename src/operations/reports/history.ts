import type { Draft } from '../../draft/draft.ts';
import { currentDraftId, lastWorkedAt, listDrafts } from '../../draft/drafts.ts';
import type { Operation } from '../../draft/history.ts';
import { isRecent } from '../../draft/history.ts';
import type { Project } from '../../draft/project.ts';
import { describeOperation } from '../../draft/undo.ts';
import { printableLine } from '../../platform/printable.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import { describeMoment } from './moment.ts';

export interface HistoryRow {
  number: number;
  time: string;
  kind: Operation['kind'];
  label: string;
  paths: string[];
}

export function historyRows({ history }: Draft): HistoryRow[] {
  return history.operations
    .filter((operation) => isRecent(operation))
    .map(({ number, time, kind, label, steps }) => {
      return { number, time: new Date(time).toISOString(), kind, label, paths: [...steps.keys()] };
    });
}

export function describeHistory(draft: Draft): string {
  const operations = draft.history.operations.filter((operation) => isRecent(operation));
  if (operations.length === 0) return `Draft ${draft.id} has no history.`;
  const lines = operations.map((operation) => {
    const number = String(operation.number).padStart(4);
    const what = `${printableLine(describeOperation(operation))}  [${count(operation.steps.size, 'file')}]`;
    return `${number}  ${describeMoment(operation.time)}  ${what}`;
  });
  return [`History of draft ${draft.id}:`, ...lines].join('\n');
}

export interface DraftRow {
  id: string;
  current: boolean;
  pending: number;
  branch: string | null;
  updatedAt: string;
  /** What was first asked of it. */
  title: string;
}

/** The drafts that have been worked in, the latest first, and why any others could not be opened. */
export function draftRows(project: Project): { rows: DraftRow[]; problems: string[] } {
  const currentId = currentDraftId(project);
  const { drafts, problems } = listDrafts(project);
  const rows = drafts
    .filter(({ id, history }) => id === currentId || history.revision > 0)
    .map((draft) => ({
      id: draft.id,
      current: draft.id === currentId,
      pending: draft.changes.size,
      branch: draft.header.branch ?? null,
      updatedAt: new Date(lastWorkedAt(draft)).toISOString(),
      title: headline(draft.history.operations[0]?.label ?? '', 50),
    }));
  return { rows, problems: problems.map(({ message }) => message) };
}

export function describeDraftRow({ id, current, pending, updatedAt, title }: DraftRow): string {
  const when = describeMoment(Date.parse(updatedAt));
  const state = `${pending} pending`.padEnd(11);
  return `${current ? '*' : ' '} ${id}  ${when}  ${state} ${printableLine(title)}`.trimEnd();
}

/** The other drafts that hold pending work. */
export function otherPendingDrafts(project: Project, id: string | undefined): string[] {
  const { rows } = draftRows(project);
  return rows.filter((row) => row.id !== id && row.pending > 0).map((row) => row.id);
}

export function describeOtherDrafts(ids: string[]): string[] {
  if (ids.length === 0) return [];
  return [`Other drafts have pending changes too: ${listSome(ids)}. See \`hamster drafts\`.`];
}
