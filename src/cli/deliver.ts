import type { Command } from 'commander';
import type { Retry } from '../environments/inputs.ts';
import { addPlaceOptions, type PlaceFlags, withEnvironments } from './environments/connect.ts';
import { watchDelivery } from './environments/watch-delivery.ts';
import { dollars, positiveInteger } from './options.ts';
import type { Subcommand } from './subcommand.ts';

interface DeliverFlags extends PlaceFlags, Retry {
  env: string;
  repo?: string;
}

export const deliver: Subcommand = (command) => {
  addPlaceOptions(command, 'print one JSON event a line')
    .description("ship a brief in a fresh sandbox, booted from an environment's snapshot")
    .argument('<brief...>', 'its slug, title, UUID or URL')
    .requiredOption('--env <name>', 'the environment')
    .option('--repo <name>', 'the repo that holds the brief, if two have such a one');
  addDeliveryOptions(command).action((words: string[], flags: DeliverFlags) => {
    const { env: environment, repo, json, server } = flags;
    return withEnvironments(flags, async (api) => {
      const asked = { environment, repo, brief: words.join(' '), ...deliveryOptionsIn(flags) };
      await watchDelivery(api, await api.deliver(asked), { json, runsHere: !server });
    });
  });
};

export function addDeliveryOptions(command: Command): Command {
  return command
    .option('-j, --jobs <n>', 'how many tasks to work on at once', positiveInteger)
    .option('-m, --model <id>', 'the model that builds and repairs')
    .option('--max-cost <dollars>', 'the most that the whole delivery may cost', dollars)
    .option('--no-checks', 'commit without the checks')
    .option('--allow-old-failures', 'commit despite failures that the snapshot has too')
    .option('--network', "give a worker's command the network when it asks");
}

/** Only those that were typed. */
export function deliveryOptionsIn(flags: Retry): Retry {
  const { jobs, model, maxCost, checks, allowOldFailures, network } = flags;
  return { jobs, model, maxCost, checks: checks ? undefined : false, allowOldFailures, network };
}
