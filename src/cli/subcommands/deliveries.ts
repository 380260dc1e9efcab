/** `hamster deliver` and `hamster deliveries`. */

import type { Command } from 'commander';
import { type Delivery, type Environments, isLive } from '../../environments/api.ts';
import { follow } from '../../environments/follow.ts';
import type { GivenOptions } from '../../environments/inputs.ts';
import {
  describeDeliveries,
  describeDelivery,
  describePullRequests,
  describePushes,
} from '../../operations/reports/environments.ts';
import { watchShip } from '../../operations/reports/ship-board.ts';
import { ExitCode } from '../../platform/errors.ts';
import { answerUnattended } from '../../tools/permission/question.ts';
import { addEnvironmentOptions, type EnvironmentFlags, withEnvironments } from '../environments.ts';
import { dollars, positiveInteger, type Subcommand } from '../options.ts';
import { terminalDialogue } from '../terminal/dialogue.ts';
import { interruption } from '../terminal/interrupt.ts';
import { canShowLive, print, printJson, showLive, warn } from '../terminal/output.ts';

interface DeliverFlags extends EnvironmentFlags, GivenOptions {
  env: string;
  repo?: string;
}

export const deliver: Subcommand = (command) => {
  addEnvironmentOptions(command, 'print one JSON event a line')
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

function addDeliveryOptions(command: Command): Command {
  return command
    .option('-j, --jobs <n>', 'how many tasks to work on at once', positiveInteger)
    .option('-m, --model <id>', 'the model that builds and repairs')
    .option('--max-cost <dollars>', 'the most that the whole delivery may cost', dollars)
    .option('--no-checks', 'commit without the checks')
    .option('--allow-old-failures', 'commit despite failures that the snapshot has too')
    .option('--network', "give a worker's command the network when it asks");
}

/** Only the options that were typed, so that a retry keeps the others from the first delivery. */
function deliveryOptionsIn(flags: GivenOptions): GivenOptions {
  const { jobs, model, maxCost, checks, allowOldFailures, network } = flags;
  return { jobs, model, maxCost, checks: checks ? undefined : false, allowOldFailures, network };
}

type DeliveryAction = (api: Environments, id: string, flags: EnvironmentFlags) => Promise<void>;

export const deliveries: Subcommand = (command) => {
  command.description('list, follow, cancel and retry deliveries, and push their branches');
  addEnvironmentOptions(command.command('list', { isDefault: true }))
    .description('list the deliveries, the newest first')
    .option('--env <name>', 'only those of this environment')
    .option('--limit <n>', 'how many; 100 by default', positiveInteger)
    .action(list);
  const add = (name: string, description: string, act: DeliveryAction): Command =>
    addEnvironmentOptions(command.command(name).description(description).argument('<id>')).action(
      (id: string, flags: EnvironmentFlags) =>
        withEnvironments(flags, (api) => act(api, id, flags)),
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
): DeliveryAction {
  return async (api, id, { json }) => {
    const delivery = await get(api, id);
    if (json) printJson(delivery);
    else print(describe(delivery));
  };
}

function list(flags: EnvironmentFlags & { env?: string; limit?: number }): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const all = await api.listDeliveries({ environment: flags.env, limit: flags.limit });
    if (flags.json) printJson(all);
    else if (all.length > 0) print(describeDeliveries(all));
    else warn('There is no delivery yet. Try: hamster deliver BRIEF --env NAME');
  });
}

async function retry(
  api: Environments,
  id: string,
  flags: EnvironmentFlags & GivenOptions,
): Promise<void> {
  const begun = await api.retryDelivery(id, deliveryOptionsIn(flags));
  await watchDelivery(api, begun, { json: flags.json, runsHere: !flags.server });
}

async function diff(api: Environments, id: string, { json }: EnvironmentFlags): Promise<void> {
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

/** Shows a delivery from its first event to its end. Ctrl-C cancels one that runs in this process. */
async function watchDelivery(
  api: Environments,
  begun: Delivery,
  { json, runsHere }: EnvironmentFlags & { runsHere: boolean },
): Promise<void> {
  const { id, brief, environment } = begun;
  if (json) printJson({ type: 'delivery', delivery: begun, time: Date.now() });
  else print(`Delivery ${id}: ${brief.slug} in ${environment}.`);
  await showEvents(api, id, json).catch(async (error) => {
    if (!interruption.aborted) throw error;
    if (!runsHere) {
      warn(`It goes on. \`hamster deliveries cancel ${id}\` stops it.`);
      throw error;
    }
    if (isLive((await api.getDelivery(id)).status)) await api.cancelDelivery(id);
  });

  const ended = await api.getDelivery(id);
  if (json) printJson({ type: 'delivery', delivery: ended, time: Date.now() });
  else print(`\n${describeDelivery(ended)}`);
  const failure = interruption.aborted ? ExitCode.interrupted : ExitCode.failed;
  process.exitCode = ended.status === 'shipped' ? ExitCode.done : failure;
}

async function showEvents(api: Environments, id: string, json = false): Promise<void> {
  const dialogue = { ...terminalDialogue, ...(canShowLive() && { showLive }) };
  const watcher = watchShip(dialogue, answerUnattended({ yes: false }));
  try {
    for await (const event of follow((at) => api.readEvents(id, at, interruption))) {
      if (json) printJson(event);
      else if (event.type !== 'status') watcher.emit(event);
    }
  } finally {
    watcher.close();
  }
}
