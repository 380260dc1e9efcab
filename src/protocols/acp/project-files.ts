import { join, resolve } from 'node:path';
import type { ToolCallContent, ToolCallLocation } from '@agentclientprotocol/sdk';
import { contentOf, type FileDiff } from '../../draft/diff/file-diff.ts';
import type { Project } from '../../draft/project.ts';
import { toProjectPath } from '../../draft/resolve-path.ts';
import { describeSize } from '../../operations/reports/changes.ts';
import { realLocation, type Setup } from '../../workspace/setup.ts';
import { prose } from './card.ts';

/** The protocol's diff holds both whole files. Past this, only the size of the change is told. */
const MOST_DIFF_BYTES = 1024 * 1024;

/** The project's files and their changes, under the paths by which the editor knows them. */
export class ProjectFiles {
  private readonly project: Project;
  /** Differs from the project's real root where the editor opened it through a link. */
  private readonly root: string;

  constructor({ project, startFolder }: Setup, cwd: string) {
    const levels = startFolder.split('/').filter(Boolean);
    const above = resolve(cwd, ...levels.map(() => '..'));
    this.project = project;
    this.root = realLocation(above) === project.root ? above : project.root;
  }

  /** For a path as the model wrote it. None if that is not inside the project. */
  locate(input: string): ToolCallLocation[] {
    const path = toProjectPath(this.project.root, resolve(this.project.root, input));
    return path ? [{ path: join(this.root, path) }] : [];
  }

  /** At the first line that changes. */
  locateChange({ path, hunks: [first] }: FileDiff): ToolCallLocation[] {
    const line = first && first.oldStart + first.lines.findIndex((text) => text[0] !== ' ');
    return [{ path: join(this.root, path), ...(line && { line }) }];
  }

  /** The diff, with words for whatever two texts cannot show. */
  showChange(diff: FileDiff): ToolCallContent[] {
    const { path, kind, before, after, hunks } = diff;
    const summary = prose(`${path} is ${kind} in the draft: ${describeSize(diff)}`);
    if (hunks.length === 0 || after.kind === 'symlink') return [summary];

    const { blobs } = this.project;
    const [from, to] = [contentOf(blobs, before), contentOf(blobs, after)];
    if (Math.max(from.length, to.length) > MOST_DIFF_BYTES) return [summary];
    const shown: ToolCallContent = {
      type: 'diff',
      path: join(this.root, path),
      oldText: before.kind === 'absent' ? null : from.toString(),
      newText: to.toString(),
    };
    const keepsMode = before.kind === 'file' && after.kind === 'file' && before.mode === after.mode;
    return keepsMode || kind === 'added' ? [shown] : [shown, summary];
  }
}
