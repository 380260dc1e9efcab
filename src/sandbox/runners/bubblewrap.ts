/** The Linux jail. Commands that run at the same time share one loopback, the draft's own. */

import { join } from 'node:path';
import { explain } from '../../platform/errors.ts';
import { Queue } from '../../platform/queue.ts';
import { portOf } from '../doors/doors.ts';
import { type CloseDoor, forwardService, publishPort } from '../doors/ports.ts';
import type { Given } from '../given/given.ts';
import { startSpareHolder } from '../holders.ts';
import { Namespace } from '../namespace.ts';
import { findProgram } from '../programs.ts';
import { bubblewrapFix } from './bubblewrap-fix.ts';
import { startJail } from './bubblewrap-jail.ts';
import type { Launch, Probe, Runner, RunnerContext, RunnerKind, RunningCommand } from './runner.ts';
import { tryJail } from './try-jail.ts';

/** What an overlay view adds to a launch. */
export interface JailExtras {
  /** The namespace in which the view is mounted. */
  namespace: Namespace;
  /** More folders of that namespace, and where commands should find them. */
  alsoShown: { folder: string; at: string }[];
  /** What a jail that starts there is given, if that has only just been found. */
  found: { startFolder: string; given: Given } | undefined;
}

export type JailLaunch = Launch &
  Partial<JailExtras> & {
    /** Where the draft keeps its changes to the user's package caches. */
    cacheFolder: string;
  };

export const bubblewrapRunner: RunnerKind = {
  name: 'bubblewrap',
  isJail: true,
  showsProjectPath: true,
  probe,
  create: (context) => new Bubblewrap(context),
};

class Bubblewrap implements Runner {
  private readonly context: RunnerContext;
  private readonly queue = new Queue();
  private namespace: Namespace | undefined;
  /** What to close, last first, once no command runs. */
  private shared: CloseDoor[] = [];
  private running = 0;

  constructor(context: RunnerContext) {
    this.context = context;
  }

  start(launch: JailLaunch): Promise<RunningCommand> {
    return this.queue.add(async () => {
      const published: CloseDoor[] = [];
      this.running++;
      try {
        const namespace = this.namespace ?? (await this.openShared(launch));
        // On the host's network, the port is the host's own already.
        const ports = launch.network ? [] : new Set(launch.publish);
        for (const port of ports) published.push(await publishPort(namespace, port));
        const { exited, stop } = await startJail(this.context, launch, namespace);
        startSpareHolder();
        return { exited: exited.finally(() => this.queue.add(() => this.leave(published))), stop };
      } catch (error) {
        await this.leave(published);
        throw error;
      }
    });
  }

  async close(): Promise<void> {}

  private async openShared(launch: JailLaunch): Promise<Namespace> {
    const namespace = launch.namespace ?? (await Namespace.open());
    if (!launch.namespace) this.shared.push(() => namespace.close());
    const ports = this.context.settings.services.flatMap((service) => portOf(service) ?? []);
    for (const port of new Set(ports)) this.shared.push(await forwardService(namespace, port));
    this.namespace = namespace;
    return namespace;
  }

  private async leave(published: CloseDoor[]): Promise<void> {
    for (const close of published) await close();
    if (--this.running > 0) return;
    this.namespace = undefined;
    for (const close of this.shared.splice(0).reverse()) await close();
  }
}

async function probe(context: RunnerContext): Promise<Probe> {
  if (process.platform !== 'linux') return { works: false, reason: 'it runs only on Linux' };
  const missing = ['bwrap', 'nsenter'].find((name) => !findProgram(name));
  const reason = missing ? `${missing} is not installed` : await tryBubblewrap(context);
  return reason ? { works: false, reason, fix: bubblewrapFix(reason) } : { works: true };
}

function tryBubblewrap(context: RunnerContext): Promise<string | undefined> {
  const runner = new Bubblewrap({ ...context, settings: { ...context.settings, services: [] } });
  return tryJail(context, (launch, scratch) =>
    runner.start({ ...launch, cacheFolder: join(scratch, 'caches') }),
  ).catch((error) => explain(error).message);
}
