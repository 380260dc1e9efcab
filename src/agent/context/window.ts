import type { Settings } from '../../config/settings.ts';
import { outputShare } from '../../model/diagnosis.ts';
import type { Model, ModelEvent, Reply } from '../../model/model.ts';
import { isOverflow, ModelError } from '../../model/model-error.ts';
import { count } from '../../platform/wording.ts';
import type { Turn } from '../turn.ts';
import { type Limits, outputRoom, roomBeside, usualLimit } from './budget.ts';
import { type Compacted, compact } from './compact.ts';
import { Gauge, sizeOfRequest } from './gauge.ts';
import { breakDown, type ContextReport, describeCompaction } from './report.ts';
import { SizeFinder } from './size-finder.ts';
import { Summariser } from './summary.ts';

const MOST_OVERFLOWS = 3;
/** Hardly any model has less, so a request that fits this does not wait to hear the real size. */
const SMALLEST_SIZE = 4096;
/** What a model of unknown output limit is offered after a cut-off, at the least. */
const LONG_REPLY = 65_536;
/** A limit that is only a little higher is not worth paying for the same reasoning again. */
const LEAST_RAISE = 1.2;

/** Keeps a conversation within the context of one model. */
export class ContextWindow {
  private readonly finder: SizeFinder;
  private readonly isSizeSet: boolean;
  private readonly summariser = new Summariser();
  private gauge = new Gauge();
  /** The limit that a reply had to be given before it got through its reasoning. */
  private neededOutput = 0;

  constructor(model: Model, settings: Pick<Settings, 'contextSize' | 'maxOutputTokens'>) {
    this.finder = new SizeFinder(model, settings);
    this.isSizeSet = settings.contextSize !== undefined;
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
      return await this.sendUntilAnswered(turn, onEvent);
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

  /**
   * A reply that spent its whole limit on reasoning would do the same again, and be paid for again.
   * So it is asked for once more only if the limit can be raised.
   */
  private async sendUntilAnswered(
    turn: Turn,
    onEvent: (event: ModelEvent) => void,
  ): Promise<Reply> {
    let written = 0;
    const listen = (event: ModelEvent): void => {
      if (event.type === 'usage') written = event.usage.completionTokens;
      onEvent(event);
    };
    let room = await this.makeRoom(turn);
    if (this.neededOutput > (room ?? 0)) room = await this.widestOutput(turn, this.neededOutput);
    const reply = await this.send(turn, room, listen);
    if (!reply.cutOff) return reply;

    const limit = reply.outputLimit ?? written;
    const wider = await this.widestOutput(turn, Math.max(limit * 4, LONG_REPLY));
    const canRaise = !reply.wasLimitLowered && wider > limit * LEAST_RAISE;
    if (canRaise) this.neededOutput = wider;
    if (hasSubstance(reply)) return reply;
    if (!canRaise) throw spentOnReasoning(limit);

    const reason = `The model ran into its output limit, which is now ${count(wider, 'token')}.`;
    onEvent({ type: 'retry', reason, attempt: 1, maxAttempts: 2, delayMs: 0 });
    const second = await this.send(turn, wider, listen);
    if (second.cutOff && !hasSubstance(second)) throw spentOnReasoning(second.outputLimit ?? wider);
    return second;
  }

  /** The most that the model and the context allow, with `guess` for a limit that is unknown. */
  private async widestOutput(turn: Turn, guess: number): Promise<number> {
    const size = await this.finder.find(turn.signal);
    const limit = this.finder.outputLimit ?? guess;
    if (size === undefined || limit <= roomBeside(size, this.gauge.ceiling(turn))) return limit;
    return Math.min(limit, roomBeside(size, sizeOfRequest(turn, await this.gauge.ruler(turn))));
  }

  /** Returns the output limit for the reply, if there is one to send. */
  private async makeRoom(turn: Turn): Promise<number | undefined> {
    const ceiling = this.gauge.ceiling(turn);
    const mayMatter = this.finder.isAwake && ceiling > usualLimit(this.limitsFor(SMALLEST_SIZE));
    const size = mayMatter ? await this.finder.find(turn.signal) : this.size;
    if (size === undefined) return undefined;

    const limits = this.limitsFor(size);
    if (ceiling <= usualLimit(limits)) return outputRoom(limits, ceiling);
    return (await this.fit(turn, limits)).outputRoom;
  }

  private async fit(turn: Turn, limits: Limits): Promise<{ shrank: boolean; outputRoom?: number }> {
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
  private async recover(turn: Turn, overflow: ModelError): Promise<number | undefined> {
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
    const { outputLimit } = this.finder;
    const share = this.isSizeSet ? outputShare(size) : Number.POSITIVE_INFINITY;
    return { size, maxOutputTokens: outputLimit && Math.min(outputLimit, share) };
  }
}

function hasSubstance({ message }: Reply): boolean {
  return message.text.trim() !== '' || message.toolCalls.length > 0;
}

function spentOnReasoning(limit: number): ModelError {
  const all =
    limit > 0 ? `its whole output limit of ${count(limit, 'token')}` : 'its whole output limit';
  return new ModelError('cut-off', `The model spent ${all} before it began to answer.`, {
    hint: 'Lower the effort with --effort or /effort, ask for less at once, or raise `maxOutputTokens` if you have set it.',
  });
}
