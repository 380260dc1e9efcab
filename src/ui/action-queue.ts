export interface QueuedAction {
  /** How it is shown while it waits. */
  label?: string;
  run(signal: AbortSignal): Promise<void>;
}

export interface ActionQueueHooks {
  /** A task has ended. */
  onEnd(): void;
  onError(error: unknown): void;
}

/** What the user has asked for, done one thing at a time. */
export class ActionQueue {
  readonly waiting: QueuedAction[] = [];
  /** When the running task began, if there is one. */
  startedAt: number | undefined;

  private readonly hooks: ActionQueueHooks;
  private controller = new AbortController();
  private drained: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(hooks: ActionQueueHooks) {
    this.hooks = hooks;
  }

  /** Aborted when the user interrupts the running task. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  get isBusy(): boolean {
    return this.startedAt !== undefined;
  }

  add(task: QueuedAction): void {
    if (this.isClosed) return;
    this.waiting.push(task);
    if (!this.isBusy) this.drained = this.drain();
  }

  interrupt(): void {
    this.controller.abort();
  }

  /** Drops what waits, and settles once the running task has stopped. */
  close(): Promise<void> {
    this.isClosed = true;
    this.waiting.length = 0;
    this.interrupt();
    return this.drained;
  }

  private async drain(): Promise<void> {
    for (let task = this.waiting.shift(); task; task = this.waiting.shift()) {
      this.controller = new AbortController();
      this.startedAt = performance.now();
      await task.run(this.signal).catch((error) => {
        if (!this.signal.aborted || error?.name !== 'AbortError') this.hooks.onError(error);
      });
      this.hooks.onEnd();
    }
    this.startedAt = undefined;
  }
}
