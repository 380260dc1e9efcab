/** A draft's container, and the short-lived ones beside it for the network and for ports. */

import fs from 'node:fs';
import { Queue } from '../../../platform/queue.ts';
import { portOf } from '../../doors/doors.ts';
import type { Launch, Runner, RunnerContext, RunningCommand } from '../runner.ts';
import { runCommand } from './command.ts';
import { type Container, removeAbandoned } from './container.ts';
import { containerPath, containerVariables, droppedLimits } from './container-spec.ts';
import { explainEngineError } from './engine.ts';
import { EVERY_PROCESS } from './keeper.ts';
import { findLayout, type Layout } from './mounts.ts';
import { openRelay, type Relay } from './relay.ts';
import { type Setup, setUp } from './setup.ts';

export class DraftContainers implements Runner {
  private readonly context: RunnerContext;
  private setup: Setup | undefined;
  /** Where commands without the network go, for as long as its mounts hold. */
  private current: { container: Container; identity: string } | undefined;
  /** Those on the draft's own loopback. A replaced one stays until its last command ends. */
  private readonly offline = new Set<Container>();
  private readonly online = new Set<Container>();
  private readonly publishers = new Set<Relay>();
  private services: Relay | undefined;
  /** Two commands that start together must not each make the draft's container. */
  private readonly queue = new Queue();

  constructor(context: RunnerContext) {
    this.context = context;
  }

  start(launch: Launch): Promise<RunningCommand> {
    return this.queue.add(() => this.startNow(launch));
  }

  close(): Promise<void> {
    return this.queue.add(async () => {
      const relays = [...this.publishers, this.services];
      await Promise.all([...this.offline, ...this.online].map((each) => this.remove(each)));
      await Promise.all(relays.map((relay) => relay?.close()));
      this.services = undefined;
    });
  }

  private async startNow(launch: Launch): Promise<RunningCommand> {
    const setup = await this.prepare();
    const layout = await findLayout(this.context, launch);
    const container = await this.containerFor(launch, layout, setup);
    container.commands += 1;
    let publisher: Relay | undefined;
    const release = (): Promise<void> => this.release(container, publisher);
    try {
      publisher = await this.publish(launch, setup);
      const { exited, stop } = await runCommand(container, {
        ...launch,
        folder: containerPath(this.context.projectRoot, launch.startFolder),
        variables: containerVariables(process.env, { ...layout.variables, ...launch.variables }),
      });
      return { exited: exited.finally(release), stop };
    } catch (error) {
      await release();
      throw explainEngineError(error, setup.engine.address);
    }
  }

  private async prepare(): Promise<Setup> {
    const { homeFolder, tempFolder, notify } = this.context;
    for (const folder of [homeFolder, tempFolder]) fs.mkdirSync(folder, { recursive: true });
    if (this.setup) return this.setup;

    this.setup = await setUp(this.context);
    const { facts, client } = this.setup.engine;
    for (const limit of droppedLimits(facts)) {
      notify(`This Docker engine cannot enforce the ${limit} limit, so commands run without it.`);
    }
    // Tidying up after others must not stand in this command's way.
    await removeAbandoned(client).catch(() => {});
    return this.setup;
  }

  private async containerFor(launch: Launch, layout: Layout, setup: Setup): Promise<Container> {
    const { viewFolder } = launch;
    const { mounts, identity } = layout;
    if (launch.network) {
      const container = await setup.start({ viewFolder, mounts, network: 'host' });
      this.online.add(container);
      return container;
    }

    const previous = this.current;
    if (previous?.identity === identity && !previous.container.keeper.isGone) {
      return previous.container;
    }
    if (previous?.container.commands === 0) await this.remove(previous.container);
    await this.openServices(viewFolder, setup);
    const container = await setup.start({ viewFolder, mounts, network: this.loopback() });
    this.offline.add(container);
    this.current = { container, identity };
    return container;
  }

  private loopback(): string {
    const members = [...(this.services ? [this.services.container] : []), ...this.offline];
    const member = members.find(({ keeper }) => !keeper.isGone);
    return member ? `container:${member.handle.id}` : 'none';
  }

  private async openServices(viewFolder: string, setup: Setup): Promise<void> {
    const ports = this.context.settings.services.flatMap((service) => portOf(service) ?? []);
    if (ports.length === 0 || this.services?.container.keeper.isGone === false) return;
    await this.services?.close();
    this.services = await this.relay('out', ports, viewFolder, setup);
  }

  private async publish(
    { publish, network, viewFolder }: Launch,
    setup: Setup,
  ): Promise<Relay | undefined> {
    // On the host's network, a command's ports are the host's already.
    if (network || publish.length === 0) return undefined;
    const relay = await this.relay('in', publish, viewFolder, setup);
    this.publishers.add(relay);
    return relay;
  }

  private relay(
    way: 'in' | 'out',
    ports: readonly number[],
    view: string,
    setup: Setup,
  ): Promise<Relay> {
    return openRelay(way, ports, (sockets) =>
      setup.start({ viewFolder: view, mounts: [sockets], network: this.loopback() }),
    );
  }

  private async release(container: Container, publisher: Relay | undefined): Promise<void> {
    container.commands -= 1;
    if (container.commands === 0) {
      // Commands that ended together have each spared what might have been the other's.
      if (container === this.current?.container)
        await container.keeper.signal([EVERY_PROCESS], 'KILL');
      else await this.remove(container);
    }
    if (publisher) this.publishers.delete(publisher);
    await publisher?.close();
  }

  private async remove(container: Container): Promise<void> {
    if (this.current?.container === container) this.current = undefined;
    this.offline.delete(container);
    this.online.delete(container);
    await container.remove();
  }
}
