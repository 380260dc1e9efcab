import type { Project } from '../draft/project.ts';
import type { Task, TaskStatus } from './brief.ts';
import { withField } from './set-field.ts';
import { rewritePlanFile } from './write/rewrite.ts';

export function setTaskStatus(
  project: Project,
  { path }: Pick<Task, 'path'>,
  status: TaskStatus,
): Promise<string[]> {
  return rewritePlanFile(project, path, (content) => withField(content, 'status', status));
}
