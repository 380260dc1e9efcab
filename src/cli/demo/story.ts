import type { FrontEnd } from '../../agent/events.ts';
import { recordedModel } from '../../agent/recorded-model.ts';
import { Session } from '../../agent/session.ts';
import { applyPending } from '../../operations/apply.ts';
import { unattendedDialogue } from '../../operations/dialogue.ts';
import { undoOrRedo } from '../../operations/history.ts';
import { describeToolCall } from '../../operations/reports/agent.ts';
import {
  describeApplied,
  describeIsolation,
  describePending,
  describeStepped,
} from '../../operations/reports/changes.ts';
import { HamsterError } from '../../platform/errors.ts';
import { renderDiff } from '../../ui/diff.ts';
import { buildReview } from '../../workspace/review.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print } from '../terminal/output.ts';
import { INTRODUCTION, inScratch, PARTING } from './scratch.ts';

const COLUMNS = 110;

const printingFrontEnd: FrontEnd = {
  emit(event) {
    if (event.type === 'message' || event.type === 'notice') print(`\n${event.text}`);
    if (event.type === 'tool_end') {
      print(`${event.ok ? '•' : '✗'} ${describeToolCall(event)}  (${event.outcome})`);
    }
  },
  // The recorded commands may run. A question of the sandbox's own, such as a download, has no subject.
  ask: async ({ subject }) => ({ approval: subject === '' ? 'no' : 'once' }),
};

/** The whole demo as plain text, for when there is no terminal. */
export function printDemo(): Promise<void> {
  return inScratch(async ({ recording, openSetup }) => {
    const model = recordedModel(recording, 0);
    const session = new Session({ setup: await openSetup(), model, frontEnd: printingFrontEnd });
    try {
      print(INTRODUCTION);
      print(describeIsolation(await session.workspace.sandbox.isolation()));
      print(`\n== The task\n\n${recording.task}`);
      const result = await session.send({ text: recording.task }, interruption);
      interruption.throwIfAborted();
      if (result.answer !== recording.replies.at(-1)?.text) {
        const message = 'message' in result ? result.message : 'The demo could not finish.';
        throw new HamsterError(message, { hint: 'The lines above show the step that failed.' });
      }
      await reviewApplyAndUndo(session.workspace);
      print(`\n${PARTING}`);
    } finally {
      await session.close();
    }
  });
}

async function reviewApplyAndUndo(workspace: Workspace): Promise<void> {
  const { draft } = workspace;
  const review = await buildReview(workspace);
  print(`\n== The review: no file has changed yet\n\n${describePending(draft.id, review)}`);
  for (const file of review.files) {
    print(`\n${file.path}`);
    process.stdout.write(`${renderDiff(file, { columns: COLUMNS }).join('\n')}\n`);
  }

  const request = { revision: review.revision, approver: { is: 'decided' as const } };
  const applied = await applyPending(workspace, request, unattendedDialogue(print));
  print(`\n== Apply\n\n${describeApplied(draft, applied)}`);
  print(`\n== Undo\n\n${describeStepped(draft, 'undo', await undoOrRedo(workspace, 'undo'))}`);
}
