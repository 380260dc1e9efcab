import fs from 'node:fs';
import { Draft } from '../draft/draft.ts';
import { currentDraft, findDraft } from '../draft/drafts.ts';
import type { Project } from '../draft/project.ts';
import { explain, UsageError, unlessMissing } from '../platform/errors.ts';
import { printable } from '../platform/printable.ts';
import { noteRunning } from '../platform/running.ts';
import { isTooBroad, openSetup } from '../workspace/setup.ts';
import type * as api from './api.d.ts';
import { OpenDraft } from './open-draft.ts';
import { checkOptions } from './options.ts';

export { HamsterError } from '../platform/errors.ts';

export const openDraft: typeof api.openDraft = (options = {}) =>
  open(options).catch((error) => {
    throw explain(error);
  });

async function open(options: api.OpenOptions): Promise<api.Draft> {
  checkOptions('openDraft', options);
  const { cwd = process.cwd(), id, settings, allowHomeFolder, onNotice = warn } = options;
  if (!unlessMissing(() => fs.statSync(cwd))?.isDirectory()) {
    throw new UsageError(`${cwd} is not a folder.`, 'Give a folder in the project as `cwd`.');
  }
  const setup = await openSetup({ cwd, given: settings });
  const { project } = setup;
  for (const notice of setup.notices) onNotice(notice);
  if (isTooBroad(project.root) && !allowHomeFolder) {
    throw new UsageError(
      `${project.root} holds your whole home folder, and all of it would be the project.`,
      "Give a project's folder as `cwd`, or set `allowHomeFolder`.",
    );
  }
  noteRunning(project.folder);
  return new OpenDraft(setup, chooseDraft(project, id), onNotice);
}

function chooseDraft(project: Project, id: string | undefined): Draft {
  if (id === undefined) return Draft.create(project);
  const draft = id === 'current' ? currentDraft(project) : findDraft(project, id);
  if (!draft) throw new UsageError('This project has no draft yet.', 'Leave out `id` to open one.');
  return draft;
}

function warn(text: string): void {
  console.error(printable(text));
}
