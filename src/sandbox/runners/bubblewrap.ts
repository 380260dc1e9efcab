/** The Linux jail. Commands that run at the same time share one loopback, the draft's own. */

import fs from 'node:fs';
import { join } from 'node:path';
import { explain } from '../../platform/errors.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { portOf } from '../doors/doors.ts';
import { type CloseDoor, forwardService, publishPort } from '../doors/ports.ts';
import { Namespace } from '../namespace.ts';
import { findProgram } from '../programs.ts';
import { Queue } from '../queue.ts';
import { bubblewrapFix } from './bubblewrap-fix.ts';
import { startJail } from './bubblewrap-jail.ts';
import type { Launch, Probe, Runner, RunnerContext, RunnerKind, RunningCommand } from './runner.ts';

/** What an overlay view adds to a launch. */
export interface JailExtras {
  /** The namespace in which the view is mounted. */
  namespace: Namespace;
  /** More folders of that namespace, and where commands should find them. */
  alsoShown: { folder: string; at: string }[];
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
  const reason = missing ? `${missing} is not installed` : await tryJail(context);
  return reason ? { works: false, reason, fix: bubblewrapFix(reason) } : { works: true };
}

/** Why the jail does not work, or undefined if it does. */
async function tryJail(context: RunnerContext): Promise<string | undefined> {
  const folder = fs.mkdtempSync(join(context.tempFolder, '../jail-probe-'));
  const [viewFolder, outside] = [join(folder, 'view'), join(folder, 'outside')];
  let output = '';
  try {
    fs.mkdirSync(viewFolder);
    const settings = { ...context.settings, services: [] };
    const { exited } = await new Bubblewrap({ ...context, settings }).start({
      command: ['/bin/sh', '-c', '(: >"$1") 2>/dev/null; : >inside', 'sh', outside],
      viewFolder,
      cacheFolder: join(folder, 'caches'),
      startFolder: '',
      variables: {},
      network: false,
      publish: [],
      onOutput: (chunk) => {
        output += chunk;
      },
    });
    await exited;
    if (fs.existsSync(outside)) return 'a write outside the draft went through';
    return fs.existsSync(join(viewFolder, 'inside')) ? undefined : output.trim() || 'nothing ran';
  } catch (error) {
    return explain(error).message;
  } finally {
    removeTree(folder);
  }
}
