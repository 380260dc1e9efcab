import { describeRules, removeRule } from '../operations/permissions.ts';
import { openHere } from './open.ts';
import { positiveInteger } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print } from './terminal/output.ts';

export const permissions: Subcommand = (command) =>
  command
    .description('list or remove the "always" answers saved for this project')
    .option('--remove <number>', 'remove this rule', positiveInteger)
    .action(async ({ remove }: { remove?: number }) => {
      const { project } = await openHere();
      print(remove === undefined ? describeRules(project) : await removeRule(project, remove));
    });
