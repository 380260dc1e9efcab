import { type Applied, type ApplyOptions, applyDraft } from '../draft/apply.ts';
import { discardChanges } from '../draft/discard.ts';
import type { Draft } from '../draft/draft.ts';
import { type Synced, type SyncOptions, syncDraft } from '../draft/sync.ts';
import {
  type Direction,
  restoreState,
  type StepOptions,
  type Stepped,
  stepHistory,
} from '../draft/undo.ts';
import { Languages } from '../lsp/languages.ts';
import { listSome } from '../platform/wording.ts';
import { openSandbox } from '../sandbox/sandbox.ts';
import type { Sandbox, SandboxOptions } from '../sandbox/sandbox-api.ts';
import { Layer } from '../sandbox/views/layer.ts';
import { describeStale } from '../sandbox/views/output-transfer.ts';
import {
  forgetStaleOutput,
  isOutputStale,
  noteStaleOutput,
} from '../sandbox/views/stale-output.ts';
import { setDamagedViewAside } from './damaged-view.ts';
import type { Setup } from './setup.ts';

export type WorkspaceHooks = Pick<SandboxOptions, 'confirm' | 'notify' | 'progress' | 'lastRead'>;

/**
 * A draft together with the sandbox that runs it. Every history operation goes through here, so
 * that it first stops background commands and collects what they wrote.
 */
export class Workspace {
  readonly setup: Setup;
  readonly draft: Draft;
  readonly sandbox: Sandbox;
  readonly languages: Languages;
  private readonly notify: (text: string) => void;

  constructor(setup: Setup, draft: Draft, hooks: WorkspaceHooks) {
    const { settings, folders, startFolder } = setup;
    this.setup = setup;
    this.draft = draft;
    setDamagedViewAside(draft, hooks.notify);
    const options = { draft, settings, folders, startFolder, ...hooks };
    this.sandbox = openSandbox(options);
    this.languages = new Languages(options);
    this.notify = hooks.notify;
  }

  async apply(options?: ApplyOptions): Promise<Applied> {
    await this.sandbox.settle();
    const applied = await applyDraft(this.draft, options);
    const left = applied.changes.size > 0 ? await this.sandbox.ignoredOutput() : [];
    if (left.length > 0)
      applied.notes.push(`Ignored output stays in the draft: ${listSome(left)}.`);
    return applied;
  }

  async sync(options?: SyncOptions): Promise<Synced> {
    await this.sandbox.settle();
    return syncDraft(this.draft, options);
  }

  discard(paths?: readonly string[]): Promise<string[]> {
    return this.dropChanges(
      () => discardChanges(this.draft, paths),
      (dropped) => dropped.length > 0 || !paths,
    );
  }

  step(direction: Direction, options?: StepOptions): Promise<Stepped> {
    return this.dropChanges(
      () => stepHistory(this.draft, direction, options),
      // Undoing an apply moves changes from the project to the draft; what commands see is the same.
      ({ operations }) => operations.some(({ kind }) => kind !== 'apply'),
    );
  }

  restore(number: number): Promise<string[]> {
    return this.dropChanges(
      () => restoreState(this.draft, number),
      (changed) => changed.length > 0,
    );
  }

  async close(): Promise<void> {
    await Promise.all([this.languages.close(), this.sandbox.close()]);
  }

  /** A build of code that is no longer in the draft could pass for a build of what is. */
  private async dropChanges<T>(
    operate: () => Promise<T>,
    outdatesOutput: (result: T) => boolean,
  ): Promise<T> {
    await this.sandbox.settle();
    if (isOutputStale(this.draft)) await this.setOutputAside();
    const layer = new Layer(this.draft);
    noteStaleOutput(layer, this.draft.history.operations.length);
    const result = await operate();
    if (outdatesOutput(result)) await this.setOutputAside();
    forgetStaleOutput(layer);
    return result;
  }

  private async setOutputAside(): Promise<void> {
    const aside = await this.sandbox.setOutputAside();
    if (aside) this.notify(describeStale(aside));
  }
}
