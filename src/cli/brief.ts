import { resolve } from 'node:path';
import {
  briefJson,
  briefSummaryJson,
  describeBrief,
  describeBriefs,
} from '../briefs/describe-briefs.ts';
import { readImport } from '../briefs/import/import-brief.ts';
import { allProblems, refuseProblems } from '../briefs/problems.ts';
import { readPlan } from '../briefs/read-plan.ts';
import { createBrief, draftBrief } from '../briefs/write/create-brief.ts';
import { checkKey } from '../briefs/write/naming.ts';
import { Draft } from '../draft/draft.ts';
import { makeCurrent } from '../draft/drafts.ts';
import { FIRST_BRIEF, NO_BRIEFS, pickBrief } from '../operations/plan/pick-brief.ts';
import { describeImported, describePlan } from '../operations/reports/briefs.ts';
import { addConsultOptions, adviserFor, type ConsultFlags, openWith } from './consulting.ts';
import { confirmProject, openHere } from './open.ts';
import { tellNextSteps, tellUsage } from './remarks.ts';
import type { Subcommand } from './subcommand.ts';
import { terminalDialogue } from './terminal/dialogue.ts';
import { print, printJson, warn } from './terminal/output.ts';
import { readText } from './terminal/piped-input.ts';

const KEY_HELP = "what its task ids begin with; by default, the plan's usual key";

export const brief: Subcommand = (command) => {
  command.description('write, list, show or import briefs');
  addConsultOptions(command.command('new'))
    .description('study the code, and write a brief with its tasks as a draft to review')
    .argument('[idea...]', 'what to build; piped input is added to it')
    .option('--key <KEY>', KEY_HELP, checkKey)
    .action(writeNew);
  command
    .command('list')
    .description('list the briefs, and name any file that has a problem')
    .option('--json', 'print JSON')
    .action(list);
  command
    .command('show')
    .description('show a brief and its tasks')
    .argument('[brief...]', 'its slug, title, UUID or URL')
    .option('--json', 'print JSON')
    .action(show);
  command
    .command('import')
    .description("write a brief in .hamster/ from Task Master's tasks.json or a Markdown checklist")
    .argument('[file]', 'by default, .taskmaster/tasks/tasks.json')
    .option('--title <title>', "the brief's title")
    .option('--tag <tag>', "Task Master's tag; by default, its current one")
    .option('--key <KEY>', KEY_HELP, checkKey)
    .option('--json', 'print JSON')
    .option('-y, --yes', 'go on even in the home folder')
    .action(importFile);
};

async function writeNew(words: string[], flags: ConsultFlags & { key?: string }): Promise<void> {
  const idea = await readText(words, 'idea', 'hamster brief new "let people export their data"');
  const setup = await openWith(flags);
  const { proposeBrief } = await import('../briefs/advice/propose-brief.ts');
  const { outline, remarks, usage } = await proposeBrief(await adviserFor(setup, flags), idea);
  const draft = Draft.create(setup.project);
  const brief = await draftBrief(draft, outline, flags);
  makeCurrent(draft);

  if (flags.json) return printJson({ draft: draft.id, brief: briefJson(brief), remarks, usage });
  print([describePlan(brief), remarks].filter(Boolean).join('\n\n'));
  tellUsage(usage);
  warn(`Draft ${draft.id} holds ${brief.folder}/.`);
  tellNextSteps();
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const plan = readPlan((await openHere()).project.root);
  const { briefs, problems } = plan;
  if (json) printJson({ briefs: briefs.map(briefSummaryJson), problems });
  else if (briefs.length > 0) print(describeBriefs(briefs));
  else warn(`${NO_BRIEFS}\n${FIRST_BRIEF}`);
  refuseProblems(allProblems(plan));
}

async function show(words: string[], { json }: { json?: boolean }): Promise<void> {
  const plan = readPlan((await openHere()).project.root);
  const brief = await pickBrief(plan, words.join(' '), terminalDialogue);
  if (json) printJson(briefJson(brief));
  else print(describeBrief(brief));
}

async function importFile(
  file: string | undefined,
  flags: { title?: string; tag?: string; key?: string; json?: boolean; yes?: boolean },
): Promise<void> {
  const setup = await openHere();
  await confirmProject(setup, flags);
  const { project } = setup;
  const { outline, notes } = readImport(project.root, { ...flags, file: file && resolve(file) });
  const brief = await createBrief(project, outline, flags);
  if (flags.json) printJson({ brief: briefJson(brief), notes });
  else print(describeImported(brief, notes));
}
