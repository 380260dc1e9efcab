/** What one draft asks of one server, and what the user is asked and told about it. */

import type { Entry } from '../draft/entry.ts';
import { HamsterError } from '../platform/errors.ts';
import { within } from '../platform/within.ts';
import type { Overrides } from '../sandbox/mirror/mirror.ts';
import type { SandboxOptions } from '../sandbox/sandbox-api.ts';
import { Comparer } from './compare.ts';
import type { Asking, Finding, Proposal } from './languages.ts';
import { type Located, type LookUp, lookUp } from './look-up.ts';
import { Server } from './server.ts';
import type { ServerKind } from './server-kind.ts';
import { UnreportedEdits } from './unreported-edits.ts';

const MAX_IMPORTERS_OF_EDIT = 25;
const MAX_IMPORTERS_OF_DRAFT = 200;
/** For questions whose answer cannot come with a later result. */
const PATIENCE_MS = 60_000;

export class Service {
  private readonly name: string;
  private readonly options: SandboxOptions;
  private readonly server: Server;
  private readonly comparer: Comparer;
  private readonly edits: UnreportedEdits;
  private readonly told = new Set<string>();
  private hasNewEdit = false;

  constructor(kind: ServerKind, options: SandboxOptions) {
    this.name = kind.name;
    this.options = options;
    this.server = new Server(kind, options);
    this.comparer = new Comparer(options.draft.project.blobs);
    this.edits = new UnreportedEdits(options.draft, (before, isWanted) =>
      this.server.use(
        (desk) => this.comparer.compare(desk, before, MAX_IMPORTERS_OF_EDIT),
        isWanted,
      ),
    );
  }

  warmUp(path: string): void {
    void this.server.use((desk) =>
      Promise.all([desk.client.diagnose([path]), this.comparer.outline(desk)]),
    );
  }

  noteEdit(path: string, before: Entry): void {
    this.edits.add(path, before);
    this.hasNewEdit = true;
  }

  noteCommand(): void {
    this.edits.outdateCheck();
    this.server.tryAgain();
  }

  async takeFinding(asking: Asking): Promise<Finding | undefined> {
    const { name: server, hasNewEdit } = this;
    const { signal } = asking;
    this.hasNewEdit = false;
    const waitMs = this.options.settings.lsp.wait * 1000;
    let report = await this.edits.take(waitMs, signal);
    if (report?.status === 'needs-consent' && (await this.askConsent(report.proposal, asking))) {
      report = await this.edits.take(waitMs, signal);
    }

    switch (report?.status) {
      case 'done':
        return { server, status: 'checked', paths: report.paths, ...report.value };
      case 'not-ready':
        if (!signal.aborted) this.tellOnce(`${server} is not ready. Its findings will follow.`);
        return hasNewEdit ? { server, status: 'not-ready' } : undefined;
      case 'unavailable':
        this.tellOnce(`Edits are not checked by ${server}. ${report.reason}`);
        return undefined;
      default:
        return undefined;
    }
  }

  async countNewErrors(before: Overrides, signal: AbortSignal): Promise<number | undefined> {
    const comparing = this.server.use((desk) =>
      this.comparer.compare(desk, before, MAX_IMPORTERS_OF_DRAFT),
    );
    const served = await within(comparing, PATIENCE_MS, signal);
    return served?.status === 'done' ? served.value.errors.length : undefined;
  }

  async lookUp(request: LookUp, asking: Asking): Promise<Located | undefined> {
    const looking = this.server.use((desk) => lookUp(desk, request));
    const served = await within(looking, PATIENCE_MS, asking.signal);
    if (served?.status === 'done') return served.value;
    if (served?.status === 'needs-consent') {
      await this.askConsent(served.proposal, asking);
      asking.signal.throwIfAborted();
      return this.lookUp(request, asking);
    }
    throw new HamsterError(`${this.name} cannot answer. ${served?.reason ?? 'It is not ready.'}`, {
      hint: 'Search for the text instead.',
    });
  }

  close(): void {
    this.server.close();
  }

  /** False if the question was interrupted, which leaves it open. */
  private async askConsent(proposal: Proposal, { consent, signal }: Asking): Promise<boolean> {
    const refusal = await consent(proposal);
    if (signal.aborted) return false;
    if (refusal === undefined) this.server.allow();
    else this.server.forbid(`It would run the project's code with no jail. ${refusal}`);
    return true;
  }

  private tellOnce(notice: string): void {
    if (!this.told.has(notice)) this.options.notify(notice);
    this.told.add(notice);
  }
}
