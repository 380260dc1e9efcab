export interface QueuedAction {
  /** How it is shown while it waits. */
  label?: string;
  run(signal: AbortSignal): Promise<void>;
}

export interface ActionQueueHooks {
  /** An action has ended. */
  onEnd(): void;
  onError(error: unknown): void;
}

/** Runs what the user has asked for (turns, commands and reviews), one at a time. */
export class ActionQueue {
  readonly waiting: QueuedAction[] = [];
  /** When the running action began, if there is one. */
  startedAt: number | undefined;

  private readonly hooks: ActionQueueHooks;
  private controller = new AbortController();
  private drained: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(hooks: ActionQueueHooks) {
    this.hooks = hooks;
  }

  /** Aborted when the user interrupts the running action. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  get isBusy(): boolean {
    return this.startedAt !== undefined;
  }

  add(action: QueuedAction): void {
    if (this.isClosed) return;
    this.waiting.push(action);
    if (!this.isBusy) this.drained = this.drain();
  }

  interrupt(): void {
    this.controller.abort();
  }

  /** Drops what waits, and settles once the running action has stopped. */
  close(): Promise<void> {
    this.isClosed = true;
    this.waiting.length = 0;
    this.interrupt();
    return this.drained;
  }

  private async drain(): Promise<void> {
    for (let action = this.waiting.shift(); action; action = this.waiting.shift()) {
      this.controller = new AbortController();
      this.startedAt = performance.now();
      await action.run(this.signal).catch((error) => {
        if (!this.signal.aborted || error?.name !== 'AbortError') this.hooks.onError(error);
      });
      this.hooks.onEnd();
    }
    this.startedAt = undefined;
  }
}
