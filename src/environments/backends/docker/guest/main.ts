/** The program in a container. It does the embedded backend's work, and asks Hamster for the rest. */

import fs from 'node:fs';
import { join } from 'node:path';
import { settingsSchema } from '../../../../config/settings.ts';
import type { Model, ModelEvent } from '../../../../model/model.ts';
import { askProgram } from '../../../../platform/program.ts';
import { removeTree } from '../../../../platform/remove-tree.ts';
import { hostRunner } from '../../../../sandbox/index.ts';
import type { ShipEvent, ShipReport } from '../../../../workflows/ship/events.ts';
import type { RepoAt } from '../../../backend.ts';
import { git, initRepository } from '../../../repos/mirror.ts';
import { buildSnapshot, type SnapshotFolders } from '../../../snapshot/build.ts';
import { rootOf } from '../../../snapshot/layout.ts';
import { type CopiedCommit, shipFromSnapshot } from '../../../snapshot/ship.ts';
import { GuestLink, type LinkStreams } from '../link.ts';
import { receivePacks, sendPack } from '../packs.ts';
import {
  ADVANCE,
  BUILD,
  COMPLETE,
  CONTEXT_SIZE,
  DELIVER,
  EMIT,
  GUEST_ID,
  type GuestBuild,
  type GuestDelivery,
  LOG,
  MODEL_EVENT,
  MODEL_ID,
  OUTPUT_LIMIT,
  PLACES,
  PREPARE,
  PRICING,
  type Preparation,
  READY,
} from '../protocol.ts';

const mirrorOf = (name: string): string => join(PLACES.scratch, 'mirrors', name);
const inHere = <Repo extends { name: string }>(repos: Repo[]): (Repo & Pick<RepoAt, 'mirror'>)[] =>
  repos.map((repo) => ({ ...repo, mirror: mirrorOf(repo.name) }));

export function serve(streams: LinkStreams): void {
  // Commands run directly, and yet in a jail: this whole process is in one.
  hostRunner.isJail = true;
  const link = new GuestLink(streams);
  link.closed.addEventListener('abort', () => process.exit(0));
  link.serve(PREPARE, async (preparation) => {
    const site = await prepare(preparation);
    receivePacks(link, inHere(preparation.repos));
    link.serve(BUILD, (order, signal) => build(link, site, order, signal));
    link.serve(DELIVER, (order, signal) =>
      deliver(link, site, { ...order, repos: inHere(order.repos) }, signal),
    );
  });
  link.tell(READY, undefined);
}

async function prepare({
  settings,
  repos,
  isBuilt,
  identity,
}: Preparation): Promise<SnapshotFolders> {
  const [own, temporary] = [join(PLACES.scratch, 'own'), join(PLACES.scratch, 'tmp')];
  for (const folder of [PLACES.home, own, temporary]) fs.mkdirSync(folder, { recursive: true });
  Object.assign(process.env, identity, { HOME: PLACES.home, TMPDIR: temporary });

  const builtObjects = join(rootOf(PLACES.snapshot, repos as never), '.git/objects');
  for (const { mirror, shallow } of inHere(repos)) {
    await initRepository(mirror, '--bare');
    if (shallow) fs.writeFileSync(join(mirror, 'shallow'), shallow);
    if (isBuilt) fs.writeFileSync(join(mirror, 'objects/info/alternates'), `${builtObjects}\n`);
  }
  return {
    settings: settingsSchema.parse({ ...settings, runner: 'host' }),
    folders: { config: own, state: own },
    snapshotFolder: PLACES.snapshot,
    scratch: join(PLACES.scratch, 'work'),
  };
}

async function build(
  link: GuestLink,
  site: SnapshotFolders,
  { tags, ...order }: GuestBuild,
  signal: AbortSignal,
): Promise<void> {
  const repos = inHere(order.repos);
  for (const { name, mirror } of repos) {
    await git(mirror, ['update-ref', '--stdin'], { input: tags[name] });
  }
  const log = (text: string, stream?: 'stdout' | 'stderr'): void =>
    link.tell(LOG, { text, stream });
  await buildSnapshot(site, { ...order, repos, signal, log });

  for (const folder of [PLACES.scratch, PLACES.program]) removeTree(folder);
  await askProgram('chown', ['-hR', `${GUEST_ID}:${GUEST_ID}`, PLACES.root]);
}

/** The guest's model is Hamster's, and its commits go there at once. */
export function deliver(
  link: GuestLink,
  site: SnapshotFolders,
  order: GuestDelivery,
  signal: AbortSignal,
): Promise<ShipReport> {
  const emit = (event: ShipEvent): void => link.tell(EMIT, event);
  const request = { ...order, signal, emit, forward: commitSender(link) };
  const connect = modelsOver(link);
  return shipFromSnapshot(site, request, (_, id) => connect(id));
}

function commitSender(link: GuestLink): (arrival: CopiedCommit) => Promise<void> {
  const landed = new Map<string, string>();
  return async ({ repo, commit, task }) => {
    await sendPack(link, repo, [commit, `^${landed.get(repo.name) ?? repo.commit}`]);
    await link.call(ADVANCE, { repo: repo.name, tip: commit, task });
    if (!task) landed.set(repo.name, commit);
  };
}

function modelsOver(link: GuestLink): (model: string | undefined) => Promise<Model> {
  const listeners = new Map<number, (event: ModelEvent) => void>();
  let requests = 0;
  link.serve(MODEL_EVENT, ({ serial, event }) => listeners.get(serial)?.(event));

  return async (model) => {
    let id = await link.call(MODEL_ID, { model });
    return {
      get id() {
        return id;
      },
      contextSize: (signal) => link.call(CONTEXT_SIZE, { model }, signal),
      outputLimit: (signal) => link.call(OUTPUT_LIMIT, { model }, signal),
      pricing: (signal) => link.call(PRICING, { model }, signal),
      async complete({ signal, onEvent, messages, tools, ...request }) {
        const serial = ++requests;
        listeners.set(serial, onEvent);
        const params = { ...request, messages: [...messages], tools: [...tools], model, serial };
        const answer = await link
          .call(COMPLETE, params, signal)
          .finally(() => listeners.delete(serial));
        id = answer.id;
        return answer.reply;
      },
    };
  };
}
