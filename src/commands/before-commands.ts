import type { Session } from '../agent/session.ts';
import type { Model, Reply } from '../model/model.ts';
import { runSandboxCommand } from '../tools/run-sandbox-command.ts';

const pausing = new WeakSet<Model>();

/** Has `prepare` run between each reply that asks for a command and that command. */
export function pauseBeforeCommands(
  session: Session,
  prepare: (signal: AbortSignal) => Promise<void>,
): void {
  const { model } = session;
  if (pausing.has(model)) return;
  session.model = {
    get id(): string {
      return model.id;
    },
    contextSize: (signal) => model.contextSize(signal),
    outputLimit: (signal) => model.outputLimit(signal),
    pricing: (signal) => model.pricing(signal),
    async complete(request): Promise<Reply> {
      const reply = await model.complete(request);
      const runsCommand = reply.message.toolCalls.some(
        ({ name }) => name === runSandboxCommand.name,
      );
      if (runsCommand) await prepare(request.signal);
      return reply;
    },
  };
  pausing.add(session.model);
}
