import { chargingModel } from '../agent/usage.ts';
import type { Adviser } from '../briefs/advice/consult.ts';
import type { Usage } from '../model/model.ts';
import { describeUsage } from '../operations/reports/agent.ts';
import type { CommandHost } from './slash-command.ts';

/** The live session's model, which sees what is pending but not the conversation. */
export async function adviserIn({ session, frontEnd, dialogue }: CommandHost): Promise<Adviser> {
  const { setup, draft, sandbox } = session.workspace;
  await sandbox.collect();
  return {
    setup: { ...setup, settings: { ...setup.settings, mode: session.mode } },
    model: chargingModel(session),
    frontEnd,
    signal: dialogue.signal,
    pending: draft.changes,
  };
}

export function tellCost({ dialogue }: CommandHost, usage: Usage): void {
  if (usage.promptTokens > 0) dialogue.say(describeUsage(usage));
}
