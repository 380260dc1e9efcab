/** The drafts that a ship keeps in the frozen project. The journal knows each by its owner. */

import { Draft } from '../../draft/draft.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { Workspace } from '../../workspace/workspace.ts';
import { setChanges } from './layers.ts';
import type { Site } from './run.ts';

/** The owner's draft from an earlier run. What is worth having in it is its ignored output. */
export function findOwnDraft(
  { setup: { project }, journal }: Site,
  owner: string,
): Draft | undefined {
  const id = journal.all('fork').findLast((record) => record.owner === owner)?.draft;
  return id && Draft.exists(project, id) ? new Draft(project, id) : undefined;
}

export function makeOwnDraft({ setup, journal }: Site, owner: string): Draft {
  const draft = Draft.create(setup.project);
  journal.add({ type: 'fork', owner, draft: draft.id });
  return draft;
}

export function workspaceOf({ setup, reporter }: Site, draft: Draft): Workspace {
  return new Workspace(setup, draft, {
    notify: (text) => reporter.notice(text),
    progress: (text) => reporter.step(undefined, text),
    confirm: async () => false,
  });
}

/** Removes all but those of `owners`. These are emptied, so that clean-up takes them in time. */
export async function clearOwnDrafts(site: Site, owners: readonly string[]): Promise<void> {
  const { project } = site.setup;
  const kept = new Set(owners.map((owner) => findOwnDraft(site, owner)?.id));
  for (const { draft: id } of site.journal.all('fork')) {
    if (!Draft.exists(project, id)) continue;
    const draft = new Draft(project, id);
    if (kept.has(id)) await setChanges(draft, new Map(), 'set aside');
    else removeTree(draft.folder);
  }
}
