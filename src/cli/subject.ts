/** What `review` and `qa` share: the choice of what they look at, and a session for their fixes. */

import type { Command } from 'commander';
import type { Agent } from '../agent/checked-turn.ts';
import { connectModel } from '../agent/connect.ts';
import type { FrontEnd } from '../agent/events.ts';
import { Session } from '../agent/session.ts';
import { Draft } from '../draft/draft.ts';
import { currentDraft, findDraft } from '../draft/drafts.ts';
import type { Setup } from '../workspace/setup.ts';
import {
  type AgentOptions,
  addModelOptions,
  dollars,
  draftOption,
  positiveInteger,
} from './options.ts';
import { makeFrontEnd } from './terminal/front-end.ts';

export interface SubjectFlags extends AgentOptions {
  branch?: boolean;
  base?: string;
  fix?: boolean;
  json?: boolean;
  yes?: boolean;
}

export function addSubjectOptions(command: Command): Command {
  command
    .option('--branch', 'take the branch, though the current draft has changes')
    .option('--base <ref>', 'take the branch, against this in place of the default branch')
    .addOption(draftOption());
  return addModelOptions(command)
    .option('--max-steps <n>', 'the most model requests in a turn', positiveInteger)
    .option('--max-cost <dollars>', 'the most that a review, or the fixes, may cost', dollars)
    .option('--json', 'print JSON')
    .option('-y, --yes', 'answer permission questions yes');
}

/** A branch is looked at in a draft that adds nothing to it, unless `--draft` says otherwise. */
export function draftFor({ project }: Setup, { draft, branch, base }: SubjectFlags): Draft {
  if (draft !== undefined) return findDraft(project, draft);
  const current = currentDraft(project);
  const isInTheWay = (branch || base !== undefined) && current?.changes.size !== 0;
  return current && !isInTheWay ? current : Draft.create(project);
}

export async function withAgent(
  setup: Setup,
  flags: SubjectFlags,
  work: (agent: Agent) => Promise<void>,
): Promise<void> {
  const { ask, emit } = makeFrontEnd({ yes: flags.yes });
  // The model's words would otherwise come before the JSON on standard output.
  const frontEnd: FrontEnd = {
    ask,
    emit: (event) => (flags.json && event.type === 'message' ? undefined : emit(event)),
  };
  const model = await connectModel(setup);
  const session = new Session({ setup, model, frontEnd, draft: draftFor(setup, flags) });
  try {
    await work({ session, frontEnd });
  } finally {
    await session.close();
  }
}
