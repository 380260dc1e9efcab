import { resolve } from 'node:path';
import * as z from 'zod';
import { shownPath } from '../../../draft/diff/file-diff.ts';
import { toGitPatch } from '../../../draft/diff/git-patch.ts';
import { findDraft } from '../../../draft/drafts.ts';
import { typedPaths } from '../../../operations/paths.ts';
import { describePending, describeSize } from '../../../operations/reports/changes.ts';
import { statusJson } from '../../../operations/reports/status.ts';
import { printableLine } from '../../../platform/printable.ts';
import { isHidden } from '../../../tools/locate.ts';
import { buildReview, type ReviewedFile } from '../../../workspace/review.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import { pageOf, pageParameter } from '../pages.ts';
import { type ServedTool, serveTool } from '../served-tool.ts';
import type { Visit } from '../visit.ts';

export const pathsParameter = z.array(z.string()).min(1).optional().describe('files or folders');

export function draftTools(visit: Visit): ServedTool[] {
  return [
    serveTool({
      name: 'draft_status',
      description:
        "What is pending in your draft, its conflicts with the user's own edits, the last " +
        'verdict of the checks, how commands are isolated, and other drafts that hold work.',
      reach: 'reads',
      parameters: {},
      run: (_, { signal }) =>
        visit.inDraft(signal, async (workspace) => ({ data: await statusJson(workspace) })),
    }),
    serveTool({
      name: 'draft_diff',
      description: "Your draft's pending changes, as a unified diff.",
      reach: 'reads',
      parameters: { paths: pathsParameter, page: pageParameter },
      run: ({ paths, page }, { signal }) =>
        visit.inDraft(signal, async (workspace) => {
          const { files } = await buildReview(workspace, pathsFromRoot(workspace, paths));
          const mask = await workspace.sandbox.secrets.findMask();
          const patch = files.map((file) => patchFor(file, workspace)).join('');
          return pageOf(mask.apply(patch) || 'Nothing is pending there.', page);
        }),
    }),
    serveTool({
      name: 'open_draft',
      description:
        'Go on in an earlier draft, as after a restart, in place of the new one that you are given.',
      reach: 'drafts',
      parameters: { id: z.string().describe('from draft_status, or from the user') },
      async run({ id }, { signal }) {
        const draft = findDraft((await visit.setup()).project, id);
        await visit.moveTo(draft);
        return describePending(draft.id, await visit.inDraft(signal, (at) => buildReview(at)));
      },
    }),
  ];
}

/** As for the file tools, wherever the server was started. */
export function pathsFromRoot(workspace: Workspace, paths: string[] = []): string[] | undefined {
  const { root } = workspace.setup.project;
  return typedPaths(
    workspace,
    paths.map((path) => resolve(root, path)),
  );
}

function patchFor(file: ReviewedFile, workspace: Workspace): string {
  const what = isHidden(workspace, file.path) ? 'secret' : file.isBinary && 'binary';
  if (what) return `[${printableLine(file.path)}: ${file.kind}; a ${what} file, so not shown]\n`;
  const patch = toGitPatch(workspace.draft.project.blobs, file).toString();
  return patch || `[${printableLine(shownPath(file))}: ${file.kind}; ${describeSize(file)}]\n`;
}
