/** What `/brief` does. It sees the briefs that are pending in the draft, as the agent does. */

import { resolve } from 'node:path';
import { proposeBrief } from '../briefs/advice/propose-brief.ts';
import { describeBrief, describeBriefs } from '../briefs/describe-briefs.ts';
import { readImport } from '../briefs/import/import-brief.ts';
import { allProblems, refuseProblems } from '../briefs/problems.ts';
import { readPlanWith } from '../briefs/read-plan.ts';
import { createBrief, draftBrief } from '../briefs/write/create-brief.ts';
import { checkKey } from '../briefs/write/naming.ts';
import { makeCurrent } from '../draft/drafts.ts';
import { FIRST_BRIEF, NO_BRIEFS, pickBrief } from '../operations/plan/pick-brief.ts';
import { describeImported, describePlan } from '../operations/reports/briefs.ts';
import { inSlashWords } from '../operations/reports/wording.ts';
import { adviserIn, tellCost } from './adviser.ts';
import { wordsOf } from './arguments.ts';
import { TEXT, withOptions } from './options.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';

export const briefActions = { new: writeNew, list, show, import: importFile };

async function writeNew(argument: string, host: CommandHost): Promise<void> {
  const { session, dialogue } = host;
  // The idea is prose, so its quotes and dashes are not read as options.
  const [, typedKey, typed] = /^(?:--key[=\s]+(\S+)\s*)?(.*)$/s.exec(argument) ?? [];
  const key = typedKey && checkKey(typedKey);
  const idea = typed || (await dialogue.ask('What is the idea?'))?.trim();
  if (!idea) return;

  const { outline, usage } = await proposeBrief(await adviserIn(host), idea);
  const { draft, sandbox } = session.workspace;
  const brief = await draftBrief(draft, outline, { key });
  makeCurrent(draft);
  await sandbox.refresh();
  tellCost(host, usage);
  dialogue.say(`\n${describePlan(brief)}`);
  await host.review();
}

function list(_: string, { session, dialogue }: CommandHost): void {
  const { project, changes } = session.workspace.draft;
  const plan = readPlanWith(project, changes);
  const none = inSlashWords(`${NO_BRIEFS}\n${FIRST_BRIEF}`);
  dialogue.say(plan.briefs.length > 0 ? describeBriefs(plan.briefs) : none);
  refuseProblems(allProblems(plan));
}

async function show(argument: string, { session, dialogue }: CommandHost): Promise<void> {
  const { project, changes } = session.workspace.draft;
  const plan = readPlanWith(project, changes);
  dialogue.say(describeBrief(await pickBrief(plan, wordsOf(argument).join(' '), dialogue)));
}

async function importFile(
  argument: string,
  { session, dialogue }: CommandHost,
  command: SlashCommand,
): Promise<void> {
  const options = { title: TEXT, tag: TEXT, key: TEXT };
  const { values, positionals } = withOptions(command, argument, options, 1);
  const { project, startFolder } = session.workspace.setup;
  const [typed] = positionals;
  const file = typed?.startsWith('@')
    ? resolve(project.root, typed.slice(1))
    : typed && resolve(project.root, startFolder, typed);
  const { outline, notes } = readImport(project.root, { ...values, file });
  dialogue.say(inSlashWords(describeImported(await createBrief(project, outline, values), notes)));
}
