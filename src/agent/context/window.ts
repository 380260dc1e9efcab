import type { Settings } from '../../config/settings.ts';
import type { Model, ModelEvent, Reply } from '../../model/model.ts';
import { isOverflow, type ModelError } from '../../model/model-error.ts';
import type { Turn } from '../turn.ts';
import { type Limits, outputReserve, outputRoom, usualLimit } from './budget.ts';
import { type Compacted, compact } from './compact.ts';
import { Gauge, sizeOfRequest } from './gauge.ts';
import { breakDown, type ContextReport, describeCompaction } from './report.ts';
import { SizeFinder } from './size-finder.ts';
import { Summariser } from './summary.ts';

const MOST_OVERFLOWS = 3;
/** Hardly any model has less, so a request that fits this does not wait to hear the real size. */
const SMALLEST_SIZE = 4096;

/** Keeps a conversation within the context of one model. */
export class ContextWindow {
  private readonly finder: SizeFinder;
  private readonly maxOutputTokens: number;
  private readonly summariser = new Summariser();
  private gauge = new Gauge();

  constructor(model: Model, settings: Pick<Settings, 'contextSize' | 'maxOutputTokens'>) {
    this.finder = new SizeFinder(model, settings.contextSize);
    this.maxOutputTokens = settings.maxOutputTokens ?? 16_384;
  }

  get model(): Model {
    return this.finder.model;
  }

  /** In tokens. Undefined until the endpoint has told. */
  get size(): number | undefined {
    return this.finder.size;
  }

  /** Asks for the next reply, compacting first if need be, and again if the request overflows. */
  async complete(turn: Turn, onEvent: (event: ModelEvent) => void): Promise<Reply> {
    try {
      return await this.send(turn, await this.makeRoom(turn), onEvent);
    } catch (error) {
      if (!isOverflow(error)) throw error;
      // What was inferred on the way to this failure must not squeeze the turns after it.
      this.finder.doubt();
      this.gauge = new Gauge();
      throw error;
    }
  }

  /** Summarises now, as the user asks. Undefined if that would save nothing. */
  async compact(turn: Turn, focus: string): Promise<Compacted | undefined> {
    const ruler = await this.gauge.ruler(turn);
    const provenSize = Math.max(sizeOfRequest(turn, ruler), SMALLEST_SIZE);
    const limits = this.limitsFor((await this.finder.find(turn.signal)) ?? provenSize);
    return compact(turn, { limits, ruler, summariser: this.summariser, focus });
  }

  async report(turn: Turn): Promise<ContextReport> {
    const size = await this.finder.find(turn.signal);
    const limit = size === undefined ? undefined : usualLimit(this.limitsFor(size));
    return { size, limit, parts: breakDown(turn, await this.gauge.ruler(turn)) };
  }

  close(): void {
    this.finder.close();
  }

  /** Returns the room that is left for the reply, if the size is known. */
  private async makeRoom(turn: Turn): Promise<number | undefined> {
    const ceiling = this.gauge.ceiling(turn);
    const mayMatter = this.finder.isAwake && ceiling > usualLimit(this.limitsFor(SMALLEST_SIZE));
    const size = mayMatter ? await this.finder.find(turn.signal) : this.size;
    if (size === undefined) return undefined;

    const limits = this.limitsFor(size);
    if (ceiling <= usualLimit(limits)) return outputReserve(limits);
    return (await this.fit(turn, limits)).outputRoom;
  }

  private async fit(turn: Turn, limits: Limits): Promise<{ shrank: boolean; outputRoom: number }> {
    const ruler = await this.gauge.ruler(turn);
    const tokens = sizeOfRequest(turn, ruler);
    const isOver = tokens > usualLimit(limits);
    const done = isOver && (await compact(turn, { limits, ruler, summariser: this.summariser }));
    if (done) turn.emit({ type: 'notice', text: describeCompaction(done) });
    return { shrank: Boolean(done), outputRoom: outputRoom(limits, done ? done.after : tokens) };
  }

  private async send(
    turn: Turn,
    maxOutputTokens: number | undefined,
    onEvent: (event: ModelEvent) => void,
    attempt = 1,
  ): Promise<Reply> {
    const { system, schemas: tools, conversation, signal } = turn;
    const request = { system, tools, conversationId: conversation.id, signal, maxOutputTokens };
    let hasStreamed = false;
    try {
      const reply = await this.model.complete({
        ...request,
        messages: conversation.messages,
        onEvent: (event) => {
          hasStreamed ||= event.type === 'text' || event.type === 'reasoning';
          if (hasStreamed) this.finder.wake();
          onEvent(event);
        },
      });
      this.finder.wake();
      return reply;
    } catch (error) {
      if (!isOverflow(error) || attempt > MOST_OVERFLOWS) throw error;
      if (hasStreamed) {
        const maxAttempts = MOST_OVERFLOWS + 1;
        onEvent({ type: 'retry', reason: error.message, attempt, maxAttempts, delayMs: 0 });
      }
      return this.send(turn, await this.recover(turn, error), onEvent, attempt + 1);
    }
  }

  /** Learns from an overflow and compacts. Returns the room for the reply. */
  private async recover(turn: Turn, overflow: ModelError): Promise<number> {
    this.finder.wake();
    const tokens = sizeOfRequest(turn, await this.gauge.ruler(turn));
    // With no figure from the endpoint, all that is known is that this request was too long.
    const size =
      overflow.limit ?? Math.min((await this.finder.find(turn.signal)) ?? tokens, tokens);
    this.finder.noteOverflow(size);
    this.gauge.scaleUp(size / tokens);

    const fitted = await this.fit(turn, this.limitsFor(size)).catch((error) => {
      throw isOverflow(error) && overflow.limit === undefined ? overflow : error;
    });
    if (!fitted.shrank) throw overflow;
    return fitted.outputRoom;
  }

  private limitsFor(size: number): Limits {
    return { size, maxOutputTokens: this.maxOutputTokens };
  }
}
