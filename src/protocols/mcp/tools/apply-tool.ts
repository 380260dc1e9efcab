import { refusalOf } from '../../../commands/apply-refusal.ts';
import { describeApplied } from '../../../commands/reports/operations.ts';
import { HamsterError } from '../../../platform/errors.ts';
import { buildReview } from '../../../workspace/review.ts';
import { type ServedTool, serveTool } from '../served-tool.ts';
import type { Visit } from '../visit.ts';
import { runChecks } from './check-tools.ts';

/** Only for a server that the user started with `--allow-apply`. It stops where `run --apply` does. */
export function applyTool(visit: Visit): ServedTool {
  const { checks, allowOldFailures } = visit.leave;
  return serveTool({
    name: 'apply_draft',
    description:
      "Run the checks, then merge your draft into the user's files: all of it, or none. " +
      'A conflict or a failing check stops it.',
    reach: 'writes',
    parameters: {},
    run: (_, { signal }) =>
      visit.inDraft(signal, async (workspace, signal) => {
        const { draft, sandbox } = workspace;
        if (!visit.wasGiven(draft)) {
          throw new HamsterError(`You may apply only the draft you were given, not ${draft.id}.`, {
            hint: `The user can run \`hamster apply --draft ${draft.id}\`.`,
          });
        }
        await sandbox.settle();
        const isDue = checks && draft.changes.size > 0;
        const wasChecked = isDue && (await runChecks(visit, workspace, signal)) !== undefined;
        const review = await buildReview(workspace);
        const refusal = refusalOf(draft, review, { wasChecked, allowOldFailures });
        if (refusal) throw refusal;
        signal.throwIfAborted();
        const applied = await workspace.apply({ revision: review.revision });
        return [...review.warnings, describeApplied(draft, applied)].join('\n');
      }),
  });
}
