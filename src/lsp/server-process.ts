/** Keeps one server's mirror current, and its process running on what the mirror holds. */

import { fileChangesOf } from '../draft/entry.ts';
import { HamsterError } from '../platform/errors.ts';
import { chooseConfinement, startReader, tempFolderOf } from '../sandbox/mirror/confine.ts';
import { Mirror, type Overrides } from '../sandbox/mirror/mirror.ts';
import type { Item } from '../sandbox/mirror/scan.ts';
import { dropScratch, makeScratch } from '../sandbox/mirror/scratch.ts';
import type { RunnerKind } from '../sandbox/runners/runner.ts';
import type { SandboxOptions } from '../sandbox/sandbox-api.ts';
import { Client } from './client.ts';
import type { Desk } from './desk.ts';
import type { Proposal } from './languages.ts';
import type { Program, ServerKind } from './server-kind.ts';
import { languageOf } from './servers/servers.ts';
import { type Slot, type Tenant, takeSlot } from './slots.ts';

export const STOPPED = new HamsterError('It was stopped.');

interface Home {
  folder: string;
  mirror: Mirror;
  confinement: RunnerKind;
}

interface Run {
  client: Client;
  slot: Slot;
  /** The versions of all that a server reads only when it starts. */
  startedWith: string;
}

export class ServerProcess {
  private readonly kind: ServerKind;
  private readonly options: SandboxOptions;
  private readonly tenant: Tenant;
  private readonly closing = new AbortController();
  private home: Home | undefined;
  private lastRun: Run | undefined;

  constructor(kind: ServerKind, options: SandboxOptions, tenant: Tenant) {
    this.kind = kind;
    this.options = options;
    this.tenant = tenant;
  }

  /** One call at a time. Gives a proposal if the server may not start without a yes. */
  async open(hasConsent: boolean): Promise<Desk | Proposal> {
    const { kind, options } = this;
    const { signal } = this.closing;
    const home = this.home ?? (await this.makeHome());
    const { mirror, confinement, folder } = home;
    await mirror.scan(signal);

    const { changes, project } = options.draft;
    const drafted = new Map(
      [...fileChangesOf(changes)].map(([path, { current }]) => [path, current]),
    );
    const items = mirror.plan(drafted);
    const startedWith = this.readAtStart(items);
    let run = this.lastRun;
    if (run?.startedWith !== startedWith || run.client.connection.failure) {
      // The next process gets this one's folders, and its place under the cap.
      this.stop();
      await run?.client.connection.ended;
      const tempFolder = tempFolderOf(confinement, folder);
      const place = { projectRoot: project.root, root: mirror.root, items, tempFolder };
      const program = kind.find(place);
      if (program.runsProjectCode && !confinement.isJail && !hasConsent) {
        return { server: kind.name, command: program.command };
      }
      await mirror.show(drafted, signal);
      run = await this.start(program, home, startedWith);
    }

    const { client, slot } = run;
    const show = async (overrides: Overrides): Promise<void> =>
      client.noteChanges(await mirror.show(overrides, signal));
    slot.touch();
    await show(drafted);
    return { kind, mirror, client, drafted, show, signal };
  }

  /** Whatever waits on the server rejects with `reason`. */
  stop(reason: unknown = STOPPED): void {
    this.lastRun?.client.connection.end(reason);
  }

  withProjectPaths(text: string): string {
    return this.home?.mirror.withProjectPaths(text) ?? text;
  }

  close(): void {
    this.closing.abort(STOPPED);
    this.stop();
    if (this.home) dropScratch(this.home.folder);
  }

  private async makeHome(): Promise<Home> {
    const { kind, options } = this;
    const confinement = await chooseConfinement(options);
    this.closing.signal.throwIfAborted();
    const folder = makeScratch(options.draft.project);
    const wants = (path: string): boolean =>
      languageOf(kind, path) !== undefined || (kind.alsoReads?.test(path) ?? true);
    this.home = { folder, confinement, mirror: new Mirror({ ...options, folder, wants }) };
    return this.home;
  }

  private readAtStart(items: ReadonlyMap<string, Item>): string {
    return [...items]
      .filter(([path, { isDependency }]) => isDependency || this.kind.restartsOn?.test(path))
      .map(([path, { version }]) => `${path} ${version}`)
      .join('\n');
  }

  private async start(program: Program, home: Home, startedWith: string): Promise<Run> {
    const { kind, options, tenant } = this;
    const { signal } = this.closing;
    const { command, installs, rewrites = [], variables = {} } = program;
    const { confinement, mirror, folder } = home;
    const slot = await takeSlot(tenant, options.settings.lsp.maxServers, signal);
    const client = new Client(kind, program, mirror, async (streams) => {
      signal.throwIfAborted();
      const reader = { command, installs, rewrites, variables, mirror, folder, ...streams };
      return startReader(confinement, options, reader);
    });
    void client.connection.ended.then(slot.free);
    this.lastRun = { client, slot, startedWith };
    return this.lastRun;
  }
}
