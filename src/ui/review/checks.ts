/** Runs the checks beside an open review, and watches for their verdict going stale. */

import type { AgentEvent } from '../../agent/events.ts';
import type { Selection } from '../../checks/candidate.ts';
import { findVerdict } from '../../checks/verdict-store.ts';
import type { CommandHost } from '../../commands/slash-command.ts';
import { checkPending } from '../../operations/check.ts';
import { describeCheckStart } from '../../operations/reports/checks.ts';
import { describeError } from '../../platform/errors.ts';
import { NO_CHECKS } from '../../workspace/checks.ts';
import { type CheckStatus, outdated, statusFrom } from './state.ts';

export interface CheckHooks {
  /** What applying would write now. */
  selection(): Selection;
  status(): CheckStatus;
  show(status: CheckStatus): void;
}

export interface ReviewCheckRun {
  /** Settles once a check has started, or none will. No question comes after that. */
  started: Promise<void>;
  /** Resolves to whether it came to a verdict. It never rejects. */
  ended: Promise<boolean>;
}

/**
 * A refresh reads the whole project, so the wait before one is `factor` times what the last one
 * took.
 */
const WATCH = { leastMs: 1500, factor: 30 };
const AFTER_A_CHOICE = { leastMs: 50, factor: 3 };

export class ReviewChecks {
  private readonly host: CommandHost;
  private readonly hooks: CheckHooks;
  private run: (ReviewCheckRun & { stopper: AbortController; choice: number }) | undefined;
  /** Counts the user's choices, so that what was found for an earlier one is not shown. */
  private choice = 0;
  private refreshMs = 0;
  private timer: NodeJS.Timeout | undefined;
  /** Counts calls of `stop`, so that a refresh that was under way at one shows nothing. */
  private pauses = 0;

  constructor(host: CommandHost, hooks: CheckHooks) {
    this.host = host;
    this.hooks = hooks;
  }

  /**
   * A run on the present choice of hunks is reused. A run on an earlier choice is stopped first.
   */
  start(seconds: number): ReviewCheckRun {
    if (this.run?.choice === this.choice && !this.run.stopper.signal.aborted) return this.run;
    const stopped = this.stop();
    const stopper = new AbortController();
    let onStart = (): void => {};
    const started = new Promise<void>((resolve) => {
      onStart = resolve;
    });
    this.hooks.show({ kind: 'running', label: 'Checking' });
    const ended = stopped.then(() => this.check(seconds, stopper.signal, onStart)).finally(onStart);
    this.run = { started, ended, stopper, choice: this.choice };
    return this.run;
  }

  /** Stops the checks and the refreshing, and settles once no check is running in the draft. */
  async stop(): Promise<void> {
    clearTimeout(this.timer);
    this.pauses += 1;
    this.run?.stopper.abort();
    await this.run?.ended;
  }

  /** The user has taken or rejected something, or the review has been loaded. */
  noteChoice(): void {
    this.choice += 1;
    if (this.hooks.status().kind === 'ended') this.refreshAfter(AFTER_A_CHOICE);
  }

  /** Shows the stored verdict for what applying would write now, and whether it is stale. */
  async refresh(): Promise<void> {
    const { draft, setup } = this.host.session.workspace;
    const { choice, pauses, hooks } = this;
    const start = performance.now();
    let status: CheckStatus;
    try {
      status = statusFrom(await findVerdict(draft, setup.ownPaths, hooks.selection()));
    } catch {
      // Another process may have taken a shown file out of the draft. An apply would report the
      // cause.
      status = outdated(hooks.status());
    }
    this.refreshMs = performance.now() - start;
    if (choice !== this.choice || pauses !== this.pauses) return;
    hooks.show(status);
    if (status.kind === 'ended') this.refreshAfter(WATCH);
  }

  private refreshAfter({ leastMs, factor }: typeof WATCH): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(
      () => this.refresh(),
      Math.max(leastMs, factor * this.refreshMs),
    ).unref();
  }

  private async check(seconds: number, signal: AbortSignal, onStart: () => void): Promise<boolean> {
    const { host, hooks, choice } = this;
    const emit = (event: AgentEvent): void => {
      if (event.type === 'notice' && event.text !== NO_CHECKS) host.frontEnd.emit(event);
      if (event.type !== 'check_start') return;
      hooks.show({ kind: 'running', label: describeCheckStart(event.check, event.isBaseline) });
      onStart();
    };
    const checker = { session: host.session, frontEnd: { ask: host.frontEnd.ask, emit } };
    const prepare = (): Promise<void> => host.prepareCommands(signal);
    try {
      signal.throwIfAborted();
      const verdict = await checkPending(checker, {
        ...hooks.selection(),
        seconds,
        signal,
        prepare,
      });
      signal.throwIfAborted();
      const status = verdict ? statusFrom(verdict) : ({ kind: 'none' } as const);
      hooks.show(choice === this.choice ? status : outdated(status));
      if (verdict) this.refreshAfter(choice === this.choice ? WATCH : AFTER_A_CHOICE);
      return verdict !== undefined;
    } catch (error) {
      if (signal.aborted) return false;
      host.dialogue.say(`The checks could not be run. ${describeError(error)}`);
      hooks.show({ kind: 'not-run' });
      return false;
    } finally {
      if (this.run?.stopper.signal === signal) this.run = undefined;
    }
  }
}
