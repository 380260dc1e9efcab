/** The drafts that a ship keeps in the frozen project. The journal knows each by its owner. */

import type { Task, TaskStatus } from '../../briefs/brief.ts';
import { setTaskStatus } from '../../briefs/write/save.ts';
import { Draft } from '../../draft/draft.ts';
import type { Project } from '../../draft/project.ts';
import { explain } from '../../platform/errors.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { Setup } from '../../workspace/setup.ts';
import { Workspace } from '../../workspace/workspace.ts';
import type { ShipJournal } from './journal.ts';
import type { ShipReporter } from './reporter.ts';
import { setChanges } from './tree-state.ts';

/** What any draft of a ship is opened with. */
export interface ShipContext {
  /** Its project is the frozen one. */
  setup: Setup;
  /** The user's project, which has the plan and keeps the work that has not landed. */
  userProject: Project;
  journal: ShipJournal;
  reporter: ShipReporter;
  signal: AbortSignal;
}

/** Tells the user now, and again in the report. */
export function note({ journal, reporter }: ShipContext, text: string): void {
  if (!journal.all('note').some((known) => known.text === text))
    journal.add({ type: 'note', text });
  reporter.notice(text);
}

/** The owner's draft from an earlier run. What is worth having in it is its ignored output. */
export function findOwnDraft(
  { setup: { project }, journal }: ShipContext,
  owner: string,
): Draft | undefined {
  const id = journal.all('fork').findLast((record) => record.owner === owner)?.draft;
  return id && Draft.exists(project, id) ? new Draft(project, id) : undefined;
}

export function makeOwnDraft({ setup, journal }: ShipContext, owner: string): Draft {
  const draft = Draft.create(setup.project);
  journal.add({ type: 'fork', owner, draft: draft.id });
  return draft;
}

export function workspaceOf({ setup, reporter }: ShipContext, draft: Draft): Workspace {
  return new Workspace(setup, draft, {
    notify: (text) => reporter.notice(text),
    progress: (text) => reporter.step(undefined, text),
    confirm: async () => false,
  });
}

/** Removes all but those of `owners`. These are emptied, so that clean-up takes them in time. */
export async function clearOwnDrafts(
  context: ShipContext,
  owners: readonly string[],
): Promise<void> {
  const { project } = context.setup;
  const kept = new Set(owners.map((owner) => findOwnDraft(context, owner)?.id));
  for (const { draft: id } of context.journal.all('fork')) {
    if (!Draft.exists(project, id)) continue;
    const draft = new Draft(project, id);
    if (kept.has(id)) await setChanges(draft, new Map(), 'set aside');
    else removeTree(draft.folder);
  }
}

/* HEADER-OF-JOINED-FILE Task statuses in the user's plan: all that a ship writes to their working tree. */

/** The user may have moved a file or switched branches since. That must not stop the work. */
export async function setStatuses(
  context: ShipContext,
  tasks: readonly Task[],
  status: TaskStatus,
): Promise<void> {
  for (const task of tasks) {
    const notes = await setTaskStatus(context.userProject, task, status).catch((error) => [
      `${task.id} could not be marked ${status}. ${explain(error).message}`,
    ]);
    for (const note of notes) context.reporter.notice(note);
  }
}
