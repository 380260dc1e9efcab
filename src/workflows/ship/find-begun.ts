import type { Brief, Plan } from '../../briefs/brief.ts';
import { allTasks } from '../../briefs/brief.ts';
import type { Project } from '../../draft/project.ts';
import { Journal, shipFolder } from './journal.ts';
import { branchNameOf } from './names.ts';

/** The briefs that a resume could mean: that of the current branch, else those left under way. */
export function findBegun(project: Project, { briefs }: Plan): Brief[] {
  const journals = new Map(
    briefs.map((brief) => [brief, Journal.find(shipFolder(project, brief))]),
  );
  const current = project.branch();
  const tiers: ((brief: Brief) => boolean)[] = [
    (brief) =>
      current !== undefined &&
      [branchNameOf(brief), journals.get(brief)?.header.branch].includes(current),
    (brief) => journals.get(brief)?.isComplete === false,
    (brief) => allTasks(brief).some(({ status }) => status === 'in_progress'),
  ];
  return tiers.map((fits) => briefs.filter(fits)).find((found) => found.length > 0) ?? [];
}
