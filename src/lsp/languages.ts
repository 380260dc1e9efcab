/** A draft's language servers. Nothing is loaded or started until a file of theirs is touched. */

import { type Entry, fileChangesOf } from '../draft/entry.ts';
import { HamsterError } from '../platform/errors.ts';
import type { SandboxOptions } from '../sandbox/index.ts';
import type { SymbolLocations, SymbolQuery } from './look-up.ts';
import type { ServerKind } from './server-kind.ts';
import { languageOf, serverKinds } from './servers/servers.ts';
import type { ConsentRequest, EditDiagnostics, LanguageService } from './service.ts';

const MAX_MENTIONS_TRIED = 20;
/** Long enough for the read's result to be on its way to the model first. */
const WARM_UP_DELAY_MS = 200;

export class Languages {
  private readonly options: SandboxOptions;
  private readonly kinds: ServerKind[];
  private readonly services = new Map<ServerKind, Promise<LanguageService>>();
  /** Only these can have diagnostics, so no read waits for a service to load. */
  private readonly edited = new Set<LanguageService>();
  private isClosed = false;

  constructor(options: SandboxOptions) {
    this.options = options;
    this.kinds = serverKinds(options.settings);
  }

  /** Starts the file's server in the background, unless that would need a question. */
  warmUp(path: string): void {
    const kind = this.kindFor(path);
    if (!kind) return;
    const start = (): void => {
      if (this.isClosed || this.services.has(kind)) return;
      void this.open(kind).then((service) => service.warmUp(path));
    };
    setTimeout(start, WARM_UP_DELAY_MS).unref();
  }

  /** Has the next `takeDiagnostics` report on an edit that replaced `before`. */
  async noteEdit(path: string, before: Entry): Promise<void> {
    const service = await this.serviceFor(path);
    if (!service) return;
    service.noteEdit(path, before);
    this.edited.add(service);
  }

  /** A command may have changed what is installed, which no record of the draft shows. */
  async noteCommand(): Promise<void> {
    for (const service of await Promise.all(this.services.values())) service.noteCommand();
  }

  /** What the servers have to say of the edits since their last report. The wait is bounded. */
  async takeDiagnostics(consent: ConsentRequest): Promise<EditDiagnostics[]> {
    const findings = await Promise.all(
      [...this.edited].map((service) => service.takeDiagnostics(consent)),
    );
    return findings.filter((finding) => finding !== undefined);
  }

  /**
   * How many errors the draft's changes have introduced. Undefined if no server covers them, or if
   * one that does cannot tell. It asks no question, and waits for a minute at most.
   */
  async newErrorCount(signal = new AbortController().signal): Promise<number | undefined> {
    const { changes, project } = this.options.draft;
    const before = new Map<string, Entry>();
    for (const [path, { base }] of fileChangesOf(changes)) {
      before.set(path, base.kind === 'unknown' ? project.capture(path) : base);
    }
    const services = new Set([...before.keys()].flatMap((path) => this.serviceFor(path) ?? []));
    if (services.size === 0) return before.size === 0 ? 0 : undefined;
    const counts = await Promise.all(
      [...services].map(async (service) => (await service).countNewErrors(before, signal)),
    );
    const known = counts.filter((amount) => amount !== undefined);
    return known.length === counts.length ? known.reduce((a, b) => a + b) : undefined;
  }

  /** Undefined if no server knows the name on any of those lines. */
  async lookUp(
    request: SymbolQuery,
    consent: ConsentRequest,
  ): Promise<SymbolLocations | undefined> {
    const kinds = new Set(request.mentions.flatMap(({ path }) => this.kindFor(path) ?? []));
    if (kinds.size === 0) {
      throw new HamsterError(`No language server covers the files that hold ${request.name}.`, {
        hint: 'Search for the text instead.',
      });
    }
    for (const kind of kinds) {
      const mentions = request.mentions
        .filter(({ path }) => this.kindFor(path) === kind)
        .slice(0, MAX_MENTIONS_TRIED);
      const located = await (await this.open(kind)).lookUp({ ...request, mentions }, consent);
      if (located) return located;
    }
    return undefined;
  }

  /** Ends the servers, without waiting for them. */
  async close(): Promise<void> {
    const services = [...this.services.values()];
    this.isClosed = true;
    this.services.clear();
    this.edited.clear();
    for (const service of await Promise.all(services)) service.close();
  }

  private kindFor(path: string): ServerKind | undefined {
    return this.kinds.find((kind) => languageOf(kind, path));
  }

  private serviceFor(path: string): Promise<LanguageService> | undefined {
    const kind = this.kindFor(path);
    return kind && this.open(kind);
  }

  private open(kind: ServerKind): Promise<LanguageService> {
    const service =
      this.services.get(kind) ??
      import('./service.ts').then(({ LanguageService }) => new LanguageService(kind, this.options));
    this.services.set(kind, service);
    return service;
  }
}
