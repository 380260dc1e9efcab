/** Makes a new brief from an outline, in the project or in a draft. */

import type { Draft } from '../../draft/draft.ts';
import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { type Brief, refuseProblems } from '../brief.ts';
import {
  filesOnDisk,
  filesWithChanges,
  findIn,
  PLAN_FOLDER,
  type PlanFiles,
  withFiles,
} from '../plan-files.ts';
import { readPlanFrom } from '../read-plan.ts';
import { type BriefOutline, checkOutline } from './outline.ts';
import {
  checkKey,
  defaultAccount,
  type NewFiles,
  nextNumber,
  renderBrief,
  slugOf,
  usualKey,
} from './render.ts';
import { addToDraft, addToProject, withPlanLock } from './save.ts';

export interface BriefOptions {
  /** The first part of its task ids. By default, the key that most of the plan's tasks have. */
  key?: string | undefined;
}

/** Writes a new brief into the project. A second one of the same name is refused. */
export function createBrief(
  project: Project,
  outline: BriefOutline,
  { key }: BriefOptions = {},
): Promise<Brief> {
  return withPlanLock(project, async () => {
    const { brief, files } = compose(filesOnDisk(project.root), project.root, outline, key);
    if (brief.slug !== slugFor(outline)) {
      throw new HamsterError(`There is already a brief called ${slugFor(outline)}.`, {
        hint: 'Give the new one another title.',
      });
    }
    await addToProject(project, files, `brief ${brief.slug}`);
    return brief;
  });
}

/** Makes a new brief pending in `draft`. If its name is taken, it gets a number. */
export async function draftBrief(
  draft: Draft,
  outline: BriefOutline,
  { key }: BriefOptions = {},
): Promise<Brief> {
  const { project, changes } = draft;
  const existing = filesWithChanges(project, changes);
  const { brief, files } = compose(existing, project.root, outline, key);
  await addToDraft(draft, files, `brief ${brief.slug}`);
  return brief;
}

/** Renders the files and parses them again in memory, so that nothing invalid is ever written. */
function compose(
  existing: PlanFiles,
  root: string,
  outline: BriefOutline,
  typedKey: string | undefined,
): { brief: Brief; files: NewFiles } {
  try {
    checkOutline(outline);
  } catch (error) {
    if (!(error instanceof HamsterError)) throw error;
    throw new HamsterError(`The brief was not written: ${error.message}.`);
  }
  const plan = readPlanFrom(existing);
  const account = plan.account ?? defaultAccount(root);
  const briefs = findIn(existing, `${PLAN_FOLDER}/${account}`, 'briefs');
  const folder = `${briefs}/${freeName(slugFor(outline), existing.list(briefs))}`;
  const key = typedKey === undefined ? usualKey(plan, account) : checkKey(typedKey);
  const first = nextNumber(plan, key);

  const files = renderBrief(outline, folder, (index) => `${key}-${first + index}`);
  const brief = readPlanFrom(withFiles(existing, files)).briefs.find(
    (one) => one.folder === folder,
  );
  if (!brief) throw new Error(`${folder} could not be read back.`);
  refuseProblems(brief.problems);
  return { brief, files };
}

function slugFor({ title }: BriefOutline): string {
  return slugOf(title) || 'brief';
}

function freeName(slug: string, names: string[]): string {
  const taken = new Set(names.map((name) => name.toLowerCase()));
  let name = slug;
  for (let number = 2; taken.has(name); number++) name = `${slug}-${number}`;
  return name;
}
