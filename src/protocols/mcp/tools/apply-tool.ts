import { applyChanges } from '../../../operations/apply.ts';
import { describeInstall } from '../../../operations/installs.ts';
import { describeApplied } from '../../../operations/reports/operations.ts';
import { HamsterError } from '../../../platform/errors.ts';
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
        signal.throwIfAborted();
        const told: string[] = [];
        const applied = await applyChanges(workspace, {
          approver: { is: 'nobody', wasChecked, allowOldFailures },
          tell: (text) => told.push(text),
        });
        const installs = applied.installs.map(describeInstall);
        return [...told, describeApplied(draft, applied), ...installs].join('\n');
      }),
  });
}
