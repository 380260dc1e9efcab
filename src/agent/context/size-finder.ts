import { once } from 'node:events';
import type { Settings } from '../../config/settings.ts';
import type { Model } from '../../model/model.ts';

/** What is known of one model's context size and output limit. */
export class SizeFinder {
  readonly model: Model;
  /** Whether the model has answered. Until then, nothing waits for its size. */
  isAwake = false;
  outputLimit: number | undefined;

  private readonly closing = new AbortController();
  private stated: number | undefined;
  private fromOverflow: number | undefined;
  private asking: Promise<void> | undefined;

  constructor(model: Model, settings: Pick<Settings, 'contextSize' | 'maxOutputTokens'>) {
    this.model = model;
    this.stated = settings.contextSize;
    this.outputLimit = settings.maxOutputTokens;
  }

  get size(): number | undefined {
    return this.fromOverflow ?? this.stated;
  }

  /** The model has begun to answer, so a local server has loaded it and can tell its real size. */
  wake(): void {
    if (this.isAwake) return;
    this.isAwake = true;
    this.asking = this.ask();
  }

  /** Waits for the endpoint's word. It gives none if it fails, and an overflow then has to tell. */
  async find(signal: AbortSignal): Promise<number | undefined> {
    signal.throwIfAborted();
    this.asking ??= this.ask();
    const waiting = new AbortController();
    await Promise.race([this.asking, once(signal, 'abort', { signal: waiting.signal })]);
    waiting.abort();
    signal.throwIfAborted();
    return this.size;
  }

  noteOverflow(size: number): void {
    this.fromOverflow = size;
  }

  /** The size is asked for again at its next use, since the user may restart a local server. */
  doubt(): void {
    this.fromOverflow = undefined;
    this.asking = undefined;
  }

  close(): void {
    this.closing.abort();
  }

  private async ask(): Promise<void> {
    const { signal } = this.closing;
    const [size, outputLimit] = await Promise.all([
      this.model.contextSize(signal).catch(() => undefined),
      this.model.outputLimit(signal).catch(() => undefined),
    ]);
    this.stated = size;
    this.outputLimit = outputLimit ?? this.outputLimit;
  }
}
