import type { Command } from 'commander';
import type { Delivery, Environments } from '../environments/api.ts';
import type { Retry } from '../environments/inputs.ts';
import {
  describeDeliveries,
  describeDelivery,
  describePullRequests,
  describePushes,
} from '../operations/reports/deliveries.ts';
import { addDeliveryOptions, deliveryOptionsIn } from './deliver.ts';
import { addPlaceOptions, type PlaceFlags, withEnvironments } from './environments/connect.ts';
import { watchDelivery } from './environments/watch-delivery.ts';
import { positiveInteger } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print, printJson, warn } from './terminal/output.ts';

type Act = (api: Environments, id: string, flags: PlaceFlags) => Promise<void>;

export const deliveries: Subcommand = (command) => {
  command.description('list, follow, cancel and retry deliveries, and push their branches');
  addPlaceOptions(command.command('list', { isDefault: true }))
    .description('list the deliveries, the newest first')
    .option('--env <name>', 'only those of this environment')
    .option('--limit <n>', 'how many; 100 by default', positiveInteger)
    .action(list);
  const add = (name: string, description: string, act: Act): Command =>
    addPlaceOptions(command.command(name).description(description).argument('<id>')).action(
      (id: string, flags: PlaceFlags) => withEnvironments(flags, (api) => act(api, id, flags)),
    );

  add(
    'show',
    'show how a delivery stands, and its branches',
    tell((api, id) => api.getDelivery(id)),
  );
  add('follow', 'show its events from the first, until it ends', async (api, id, { json }) =>
    watchDelivery(api, await api.getDelivery(id), { json, runsHere: false }),
  );
  add(
    'cancel',
    'stop it; what has landed keeps its branch',
    tell((api, id) => api.cancelDelivery(id)),
  );
  addDeliveryOptions(add('retry', 'go on from what has landed, in a fresh sandbox', retry));
  add('diff', 'print what it changed in each repo', diff);
  add(
    'push',
    "push its branches to their repos' sources",
    tell((api, id) => api.pushDelivery(id), describePushes),
  );
  add(
    'pr',
    'push its branches, and open a pull request for each',
    tell((api, id) => api.pushDelivery(id, { pullRequest: true }), describePullRequests),
  );
};

function tell(
  get: (api: Environments, id: string) => Promise<Delivery>,
  describe: (delivery: Delivery) => string = describeDelivery,
): Act {
  return async (api, id, { json }) => {
    const delivery = await get(api, id);
    if (json) printJson(delivery);
    else print(describe(delivery));
  };
}

function list(flags: PlaceFlags & { env?: string; limit?: number }): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const all = await api.listDeliveries({ environment: flags.env, limit: flags.limit });
    if (flags.json) printJson(all);
    else if (all.length > 0) print(describeDeliveries(all));
    else warn('There is no delivery yet. Try: hamster deliver BRIEF --env NAME');
  });
}

async function retry(api: Environments, id: string, flags: PlaceFlags & Retry): Promise<void> {
  const begun = await api.retryDelivery(id, deliveryOptionsIn(flags));
  await watchDelivery(api, begun, { json: flags.json, runsHere: !flags.server });
}

async function diff(api: Environments, id: string, { json }: PlaceFlags): Promise<void> {
  const diffs = await api.diffDelivery(id);
  if (json) return printJson(diffs);
  if (diffs.length === 0) warn('It has changed nothing.');
  for (const { repo, branch, patch, isCut } of diffs) {
    if (diffs.length > 1) print(`# ${repo}`);
    if (process.stdout.isTTY) print(patch.trimEnd());
    else process.stdout.write(patch);
    if (isCut) warn(`The diff is too long to show whole. Fetch ${branch} to see the rest.`);
  }
}
