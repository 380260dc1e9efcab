import { connectModel } from '../agent/connect.ts';
import type { AgentEvent, FrontEnd } from '../agent/events.ts';
import { Session } from '../agent/session.ts';
import type { Draft } from '../draft/draft.ts';
import { describeOperation } from '../draft/undo.ts';
import { createModel } from '../model/create-model.ts';
import type { ApplyRequest } from '../operations/apply.ts';
import { applyPending } from '../operations/apply.ts';
import { unattendedDialogue } from '../operations/dialogue.ts';
import { execInDraft } from '../operations/exec.ts';
import { undoOrRedo } from '../operations/history.ts';
import { diffPending, reviewPending } from '../operations/pending.ts';
import { runTurn } from '../operations/turn.ts';
import { explain, UsageError } from '../platform/errors.ts';
import type { Setup } from '../workspace/setup.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type * as api from './api.d.ts';
import { checkOptions } from './options.ts';
import { toTurnEvent } from './turn-events.ts';

const NEVER: AbortSignal = new AbortController().signal;

/** The library's draft: a session, behind the few calls that are promised. */
export class OpenDraft implements api.Draft {
  readonly id: string;
  readonly root: string;

  readonly #session: Session;
  readonly #workspace: Workspace;
  readonly #frontEnd: FrontEnd;
  readonly #notify: (text: string) => void;
  readonly #closing = new AbortController();
  #listener: api.RunOptions = {};
  #underWay: Promise<unknown> | undefined;
  #hasKey = false;
  #hasToldIsolation = false;

  constructor(setup: Setup, draft: Draft, notify: (text: string) => void) {
    this.id = draft.id;
    this.root = setup.project.root;
    this.#notify = notify;
    this.#frontEnd = {
      emit: (event) => this.#pass(event),
      ask: async ({ title, subject, notes }) => {
        const isAllowed = await this.#listener.onQuestion?.({ title, subject, notes });
        return { approval: isAllowed === true ? 'once' : 'no' };
      },
    };
    const model = createModel({ ...setup, apiKey: undefined });
    this.#session = new Session({ setup, draft, model, frontEnd: this.#frontEnd });
    this.#workspace = this.#session.workspace;
  }

  exec(
    command: string | readonly string[],
    options: api.ExecOptions = {},
  ): Promise<api.ExecResult> {
    return this.#alone(async () => {
      checkOptions('exec', options);
      if ([command].flat().join('').trim() === '') throw new UsageError('There is no command.');
      await this.#tellIsolation();
      const { code, ending, output, changed, notes } = await execInDraft(this.#workspace, {
        command,
        timeoutMs: options.timeout && options.timeout * 1000,
        network: options.network,
        signal: this.#orClosing(options.signal),
      });
      for (const note of notes) this.#notify(note);
      return {
        exitCode: code,
        ending: ending === 'disk-limit' ? 'output-limit' : ending,
        output,
        changed,
      };
    });
  }

  run(task: string, options: api.RunOptions = {}): Promise<api.RunResult> {
    return this.#alone(async () => {
      checkOptions('run', options);
      if (task.trim() === '') throw new UsageError('There is no task.');
      const session = this.#session;
      const { setup } = this.#workspace;
      // Only now, so that a program that runs no turn needs no key and never meets the keychain.
      if (!this.#hasKey) session.model = await connectModel(setup);
      this.#hasKey = true;
      this.#listener = options;
      await this.#tellIsolation();

      const signal = this.#orClosing(options.signal);
      const agent = { session, frontEnd: this.#frontEnd };
      const { result, verdict } = await runTurn(agent, { text: task }, { signal });

      const { steps: _, hasUnknownCost: __, usage, ...ending } = result;
      const checks = verdict?.stale ? 'unverified' : verdict?.status;
      return { ...ending, checks, cost: usage.cost, ...(usage.isEstimate && { isEstimate: true }) };
    });
  }

  async changes(): Promise<api.Change[]> {
    const { files } = await reviewPending(this.#workspace);
    return files.map(({ path, kind }) => ({ path, kind }));
  }

  async diff(): Promise<Uint8Array> {
    const { patches } = await diffPending(this.#workspace);
    return Buffer.concat([...patches]);
  }

  apply(options: api.ApplyOptions = {}): Promise<string[]> {
    return this.#alone(async () => {
      checkOptions('apply', options);
      const { paths, take, force } = options;
      // To the code below, no paths means all of them.
      if (paths?.length === 0) return [];
      const request = {
        paths: paths && { names: paths, from: 'program' },
        take,
        approver: force
          ? { is: 'decided' }
          : { is: 'nobody', wasChecked: false, byHand: 'pass `force: true`' },
        installs: 'name',
        onApplied: ({ notes }) => notes.forEach((note) => void this.#notify(note)),
      } satisfies ApplyRequest;
      const { changes } = await applyPending(
        this.#workspace,
        request,
        unattendedDialogue(this.#notify),
      );
      return [...changes.keys()];
    });
  }

  undo(steps: number = 1): Promise<string[]> {
    return this.#alone(async () => {
      const { operations, notes } = await undoOrRedo(this.#workspace, 'undo', { steps });
      for (const note of notes) this.#notify(note);
      return operations.map(describeOperation);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([this.#underWay]);
    await this.#session.close();
  }

  /** A queue would leave a callback that calls back in waiting for ever, so this refuses. */
  async #alone<T>(work: () => Promise<T>): Promise<T> {
    if (this.#closing.signal.aborted) throw new UsageError(`Draft ${this.id} is closed.`);
    if (this.#underWay) {
      throw new UsageError(`Draft ${this.id} is busy.`, 'Await one call before making the next.');
    }
    try {
      const working = work();
      this.#underWay = working;
      return await working;
    } catch (error) {
      throw explain(error);
    } finally {
      this.#underWay = undefined;
      this.#listener = {};
    }
  }

  #orClosing(signal: AbortSignal = NEVER): AbortSignal {
    return AbortSignal.any([signal, this.#closing.signal]);
  }

  async #tellIsolation(): Promise<void> {
    // With no runner, a turn can still edit, and a command fails and says why.
    const isolation = await this.#workspace.sandbox.isolation().catch(() => undefined);
    if (!isolation || this.#hasToldIsolation) return;
    for (const note of isolation.notes) this.#notify(note);
    this.#hasToldIsolation = true;
  }

  #pass(event: AgentEvent): void {
    if (event.type === 'notice') this.#notify(event.text);
    const promised = toTurnEvent(event);
    if (promised) this.#listener.onEvent?.(promised);
  }
}
