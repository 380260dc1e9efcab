import { UsageError } from '../../platform/errors.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { findDefaultBranch } from '../code-review/default-branch.ts';
import type { Subject, SubjectChoice } from '../code-review/subject.ts';
import { findSubject } from '../code-review/subject.ts';
import type { QaMode } from './modes.ts';

/** `diff` and `regression` are about a change. The others take the project as the draft shows it. */
export type QaTarget =
  | { mode: 'diff' | 'regression'; subject: Subject }
  | { mode: 'full' | 'quick'; subject?: undefined };

/** With no mode: `diff` for a draft with pending changes or on a feature branch, else `full`. */
export async function findTarget(
  workspace: Workspace,
  given: QaMode | undefined,
  choice: SubjectChoice,
): Promise<QaTarget> {
  const namesBranch = choice.branch || choice.base !== undefined;
  const mode = given ?? (namesBranch || (await hasChange(workspace)) ? 'diff' : 'full');
  if (mode === 'diff' || mode === 'regression') {
    const subject = await findSubject(workspace, choice);
    return given || namesBranch || subject.diffs.length > 0 ? { mode, subject } : { mode: 'full' };
  }
  if (choice.base === undefined) return { mode };
  const hint = 'Leave it out, or use diff or regression.';
  throw new UsageError(`${mode} compares with nothing, so it takes no --base.`, hint);
}

async function hasChange({ draft }: Workspace): Promise<boolean> {
  const { project, changes } = draft;
  if (changes.size > 0) return true;
  const main = await findDefaultBranch(project.root);
  return main !== undefined && main.name !== project.branch();
}
