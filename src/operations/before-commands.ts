import type { Session } from '../agent/session.ts';
import type { Model } from '../model/model.ts';
import { wrapModel } from '../model/model.ts';
import { runSandboxCommand } from '../tools/run-sandbox-command.ts';

const pausing = new WeakSet<Model>();

/** Has `prepare` run between each reply that asks for a command and that command. */
export function pauseBeforeCommands(
  session: Session,
  prepare: (signal: AbortSignal) => Promise<void>,
): void {
  const { model } = session;
  if (pausing.has(model)) return;
  session.model = wrapModel(model, async (request) => {
    const reply = await model.complete(request);
    const runsCommand = reply.message.toolCalls.some(({ name }) => name === runSandboxCommand.name);
    if (runsCommand) await prepare(request.signal);
    return reply;
  });
  pausing.add(session.model);
}
