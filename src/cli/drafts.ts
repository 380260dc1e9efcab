import { findDraft, makeCurrent } from '../draft/drafts.ts';
import { Project } from '../draft/project.ts';
import { describeDraftRow, draftRows } from '../operations/reports/history.ts';
import { UsageError } from '../platform/errors.ts';
import {
  describeOffer,
  dismissOffers,
  findOffers,
  unlessDismissed,
} from '../workspace/earlier-drafts.ts';
import type { Setup } from '../workspace/setup.ts';
import { NO_DRAFT, openQuietly } from './open.ts';
import type { Subcommand } from './subcommand.ts';
import { print, printJson, warn } from './terminal/output.ts';

interface DraftsFlags {
  use?: string;
  adopt?: string | true;
  dismiss?: boolean;
  json?: boolean;
}

export const drafts: Subcommand = (command) =>
  command
    .description("list this project's drafts; * marks the current one")
    .option('--use <id>', 'make this draft the current one')
    .option(
      '--adopt [path]',
      'take the drafts, settings and trust that this project had before a move or a fresh clone',
    )
    .option('--dismiss', 'stop offering those')
    .option('--json', 'print JSON')
    .action(async (options: DraftsFlags) => {
      if (options.adopt !== undefined && options.dismiss) {
        throw new UsageError('Choose either --adopt or --dismiss.');
      }
      const project = await settleOffers(await openQuietly(), options);
      if (options.use !== undefined) makeCurrent(findDraft(project, options.use));

      const { rows, problems } = draftRows(project);
      problems.forEach(warn);
      if (options.json) printJson(rows);
      else print(rows.map(describeDraftRow).join('\n') || NO_DRAFT);
    });

/** Returns the project with the state that it has afterwards. */
async function settleOffers(setup: Setup, { adopt, dismiss }: DraftsFlags): Promise<Project> {
  const { folders, project, notices } = setup;
  const offers = findOffers(folders, project);
  const offered = offers.map(describeOffer);
  notices.filter((notice) => !offered.includes(notice)).forEach(warn);
  if (adopt !== undefined) {
    const { adoptDrafts } = await import('../operations/adopt.ts');
    (await adoptDrafts(setup, adopt === true ? undefined : adopt)).forEach(warn);
    return Project.open(project.root, folders.state);
  }
  if (dismiss) {
    dismissOffers(project, offers);
    warn('Earlier drafts are no longer offered. `hamster drafts --adopt` can still take them.');
  } else {
    unlessDismissed(project, offers).map(describeOffer).forEach(warn);
  }
  return project;
}
