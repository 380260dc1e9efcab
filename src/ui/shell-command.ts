import { StringDecoder } from 'node:string_decoder';
import { makeCurrent } from '../draft/drafts.ts';
import { startActivity } from '../draft/history.ts';
import { withoutKeys } from '../platform/api-keys.ts';
import { headline, listSome } from '../platform/wording.ts';
import type { CommandResult } from '../sandbox/sandbox-api.ts';
import { runSandboxCommand } from '../tools/run-sandbox-command.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Ui } from './ui.ts';

/** The user asked to see this output, so far more of it stays than of the agent's commands. */
const OUTPUT_ROWS = 200;

/** Runs `!command` in the draft. What the user typed is its own consent. */
export async function runShellCommand(
  { events, transcript, display }: Ui,
  { draft, sandbox }: Workspace,
  command: string,
  signal: AbortSignal,
): Promise<void> {
  const activity = startActivity('exec', headline(withoutKeys(command), 200));
  const { id } = activity;
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  const onOutput = (chunk: Buffer, stream: keyof typeof decoders): void => {
    events.show({ type: 'tool_output', id, text: decoders[stream].write(chunk) });
    display.drawSoon();
  };

  makeCurrent(draft);
  events.show({ type: 'tool_start', id, name: runSandboxCommand.name, subject: command });
  const result = await sandbox.run({ command, activity, signal, onOutput }).catch((error) => {
    events.endCall(id, { ok: false, outcome: 'not run' }, 0);
    throw error;
  });

  const ok = result.ending === 'exited' && result.code === 0;
  events.endCall(id, { ok, outcome: describeEnding(result) }, OUTPUT_ROWS);
  for (const note of result.notes) transcript.notice(note);
  if (result.changed.length > 0) {
    transcript.say(`Changed in the draft: ${listSome(result.changed)}.`);
  }
}

function describeEnding({ ending, code, limit }: CommandResult): string {
  if (ending === 'output-limit') return 'stopped: too much output';
  if (ending !== 'exited') return ending;
  return limit ? `exit ${code}: hit the limit on ${limit}` : `exit ${code}`;
}
