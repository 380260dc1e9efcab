/** Runs a draft's commands: opens a view, hands it to a runner, and collects what was written. */

import type { Draft } from '../draft/draft.ts';
import type { Activity } from '../draft/history.ts';
import { describeError, ExitCode } from '../platform/errors.ts';
import { Queue } from '../platform/queue.ts';
import { Hints } from './hints.ts';
import { isIgnoreFile } from './ignored.ts';
import { type ChosenIsolation, chooseIsolation, runnerContextOf } from './isolation.ts';
import { type CommandContext, describeCommand, launch } from './launch.ts';
import { Secrets } from './project-secrets.ts';
import type { Runner } from './runners/runner.ts';
import type {
  CommandRequest,
  CommandResult,
  Isolation,
  Job,
  Sandbox,
  SandboxOptions,
} from './sandbox-api.ts';
import type { Collected } from './views/collecting.ts';
import {
  describeIgnoredFiles,
  type IgnoredOutput,
  listIgnoredFiles,
  readOutput,
} from './views/held-back.ts';
import { ViewLayer } from './views/layer.ts';
import { listOutput, type Outdated, type SetAside } from './views/output-transfer.ts';
import { ViewKeeper } from './views/view-keeper.ts';

/** Costs nothing until a command runs. */
export function openSandbox(options: SandboxOptions): Sandbox {
  return new DraftSandbox(options);
}

class DraftSandbox implements Sandbox {
  readonly secrets: Secrets;
  private readonly options: SandboxOptions;
  private readonly viewKeeper: ViewKeeper;
  /** A view cannot tell two commands' writes apart, so foreground commands take turns. */
  private readonly foreground = new Queue();
  private readonly started: Job[] = [];
  private readonly hints = new Hints();
  private readonly toldOfIgnored = new Set<string>();
  private closing = new AbortController();
  private chosen: Promise<ChosenIsolation> | undefined;
  private runner: Runner | undefined;

  constructor(options: SandboxOptions) {
    this.options = options;
    this.secrets = new Secrets({ ...options, project: options.draft.project });
    this.viewKeeper = new ViewKeeper({ ...options, secrets: this.secrets }, () => {
      if (this.started.every((job) => job.exit)) return;
      options.notify('Stopping background commands: another Hamster needs this draft.');
      void this.stopJobs();
    });
  }

  async isolation(): Promise<Isolation> {
    return (await this.chooseOnce()).isolation;
  }

  async warmUp(): Promise<void> {
    const { isolation } = await this.chooseOnce();
    if (isolation.view !== 'clone') return;
    const { signal } = this.closing;
    await this.secrets.refreshFor('');
    await this.foreground.add(() => this.viewKeeper.warmUp({ ...isolation, signal }));
  }

  async run(request: CommandRequest): Promise<CommandResult> {
    const signal = eitherOf(this.closing.signal, request.signal);
    const runToEnd = async (): Promise<CommandResult> => {
      const context = await this.commandContext();
      const { output, hidden, finished } = await launch(
        context,
        { ...request, signal },
        { stop: signal, isJob: false },
      );
      const result = { ...(await this.finish(await finished)), output: output.take() };
      const hints = this.hints.about(result, { ...context, hasNetwork: request.network, hidden });
      return { ...result, notes: [...result.notes, ...hints] };
    };
    try {
      return await this.foreground.add(runToEnd, signal);
    } catch (error) {
      if (!isAbort(error, signal)) throw error;
      return {
        code: ExitCode.interrupted,
        ending: 'cancelled',
        output: '',
        changed: [],
        notes: [],
      };
    }
  }

  async start(request: CommandRequest): Promise<Job> {
    const { notify } = this.options;
    const stopper = new AbortController();
    const stop = eitherOf(this.closing.signal, stopper.signal);
    const signal = eitherOf(stop, request.signal);
    const context = await this.commandContext();
    const { output, finished } = await launch(
      context,
      { ...request, signal },
      { stop, isJob: true },
    );
    const ended = finished.then(
      (result) => {
        const { code, limit, notes } = result;
        job.exit = limit ? { code, limit } : { code };
        const hints = this.hints.about({ ...result, output: '' }, { ...context, hidden: [] });
        for (const note of [...notes, ...hints]) notify(`Job ${job.id}: ${note}`);
      },
      (error) => {
        job.exit = { code: ExitCode.failed };
        notify(`Job ${job.id}: ${describeError(error)}`);
      },
    );
    const job: Job = {
      id: this.started.length + 1,
      command: describeCommand(request.command),
      exit: undefined,
      readOutput: () => output.take(),
      stop() {
        stopper.abort();
        return ended;
      },
    };
    this.started.push(job);
    return job;
  }

  jobs(): Job[] {
    return [...this.started];
  }

  async collect(options?: { isQuick?: boolean }): Promise<void> {
    await this.viewKeeper.collect(options);
    await this.viewKeeper.takeUnignored();
  }

  endTurn(): Promise<void> {
    return this.viewKeeper.closeIdle();
  }

  refresh(): Promise<void> {
    return this.viewKeeper.refresh();
  }

  async settle(): Promise<void> {
    await this.stopJobs();
    await this.viewKeeper.settle();
    await this.viewKeeper.takeUnignored();
  }

  async ignoredOutput(): Promise<string[]> {
    await this.collect();
    return listOutput(new ViewLayer(this.options.draft));
  }

  readOutput(): IgnoredOutput {
    return readOutput(this.options.draft);
  }

  async pickIgnored(activity: Activity, isWanted: (path: string) => boolean): Promise<string[]> {
    await this.stopJobs();
    return this.viewKeeper.pickIgnored(activity, isWanted);
  }

  async setOutputAside(isOutdated?: Outdated): Promise<SetAside | undefined> {
    await this.stopJobs();
    return this.viewKeeper.setOutputAside(isOutdated);
  }

  shareOutputWith(fork: Draft): Promise<void> {
    return this.viewKeeper.shareOutputWith(fork);
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.closing = new AbortController();
    await this.foreground.add(() => this.stopJobs());
    await this.viewKeeper.closeIdle().finally(() => this.runner?.close());
    this.runner = undefined;
  }

  /**
   * Makes pending the output that the draft's own `.gitignore` files do not ignore, and names each
   * remaining ignored file once.
   */
  private async finish<T extends Collected>(ended: T): Promise<T> {
    if (ended.ignored.length === 0 && !ended.changed.some(isIgnoreFile)) return ended;
    const changed = [...ended.changed, ...(await this.viewKeeper.takeUnignored())].sort();
    const left = listIgnoredFiles(this.readOutput().layer).filter(
      (top) => ended.ignored.includes(top) && !this.toldOfIgnored.has(top),
    );
    for (const top of left) this.toldOfIgnored.add(top);
    const notes = left.length > 0 ? [...ended.notes, describeIgnoredFiles(left)] : ended.notes;
    return { ...ended, changed, notes };
  }

  private async stopJobs(): Promise<void> {
    await Promise.all(this.started.map((job) => job.stop()));
  }

  private chooseOnce(): Promise<ChosenIsolation> {
    this.chosen ??= chooseIsolation(this.options).catch((error) => {
      // The user may fix the cause and try again.
      this.chosen = undefined;
      throw error;
    });
    return this.chosen;
  }

  private async commandContext(): Promise<CommandContext> {
    this.options.draft.project.checkInPlace();
    const { kind, isolation } = await this.chooseOnce();
    this.runner ??= kind.create(runnerContextOf(this.options));
    return { options: this.options, viewKeeper: this.viewKeeper, runner: this.runner, isolation };
  }
}

function eitherOf(signal: AbortSignal, other: AbortSignal | undefined): AbortSignal {
  return other ? AbortSignal.any([signal, other]) : signal;
}

function isAbort(error: unknown, signal: AbortSignal): boolean {
  const isAbortError = error instanceof Error && error.name === 'AbortError';
  return signal.aborted && (isAbortError || error === signal.reason);
}
