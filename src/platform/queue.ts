/** Runs pieces of work one at a time, in the order in which they were added. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  /** An abort rejects at once while the work still waits. Once begun, it is the work's to heed. */
  add<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(signal?.reason);
      signal?.addEventListener('abort', giveUp);
      if (signal?.aborted) giveUp();
      const begin = (): T | Promise<T> => {
        signal?.removeEventListener('abort', giveUp);
        signal?.throwIfAborted();
        return work();
      };
      this.last = this.last.then(begin).then(resolve, reject);
    });
  }
}
