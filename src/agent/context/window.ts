import { once } from 'node:events';
import type { Settings } from '../../config/settings.ts';
import { outputShare } from '../../model/diagnosis.ts';
import {
  isOverflow,
  type Message,
  type Model,
  ModelError,
  type ModelEvent,
  type Reply,
} from '../../model/model.ts';
import { count } from '../../platform/wording.ts';
import { type ContextLimits, outputRoom, roomBeside, usualLimit } from './budget.ts';
import { type Compacted, compact, describeCompaction, type NextRequest } from './compact.ts';
import { Summariser } from './summary.ts';
import {
  type RequestContent,
  sizeOfRequest,
  sizeOfTools,
  sum,
  type TokenCounter,
  TokenEstimator,
} from './tokens.ts';

const MOST_OVERFLOWS = 3;
/** Hardly any model has less, so a request that fits this does not wait to hear the real size. */
const SMALLEST_SIZE = 4096;
/** What a model of unknown output limit is offered after a cut-off, at the least. */
const LONG_REPLY = 65_536;
/** A limit that is only a little higher is not worth paying for the same reasoning again. */
const LEAST_RAISE = 1.2;

/** Keeps a conversation within the context of one model. */
export class ContextWindow {
  private readonly known: ModelLimits;
  private readonly isSizeSet: boolean;
  private readonly summariser: Summariser;
  private estimator = new TokenEstimator();
  /** The limit that a reply had to be given before it got through its reasoning. */
  private neededOutput = 0;

  constructor(model: Model, settings: Pick<Settings, 'contextSize' | 'maxOutputTokens'>) {
    this.known = new ModelLimits(model, settings);
    this.summariser = new Summariser(model);
    this.isSizeSet = settings.contextSize !== undefined;
  }

  get model(): Model {
    return this.known.model;
  }

  /** In tokens. Undefined until the endpoint has stated it. */
  get size(): number | undefined {
    return this.known.size;
  }

  /** Asks for the next reply, compacting first if need be, and again if the request overflows. */
  async complete(request: NextRequest, onEvent: (event: ModelEvent) => void): Promise<Reply> {
    try {
      return await this.sendUntilAnswered(request, onEvent);
    } catch (error) {
      if (!isOverflow(error)) throw error;
      // What was inferred on the way to this failure must not limit the turns after it.
      this.known.forgetSize();
      this.estimator = new TokenEstimator();
      throw error;
    }
  }

  /** Summarises now, as the user asks. Undefined if that would save nothing. */
  async compact(request: NextRequest, focus: string): Promise<Compacted | undefined> {
    const counter = await this.estimator.counter(request);
    const provenSize = Math.max(sizeOfRequest(request, counter), SMALLEST_SIZE);
    const limits = this.limitsFor((await this.known.find(request.signal)) ?? provenSize);
    return compact(request, { limits, counter, summariser: this.summariser, focus });
  }

  async report(request: NextRequest): Promise<ContextReport> {
    const size = await this.known.find(request.signal);
    const limit = size === undefined ? undefined : usualLimit(this.limitsFor(size));
    return { size, limit, parts: breakDown(request, await this.estimator.counter(request)) };
  }

  close(): void {
    this.known.close();
  }

  /**
   * A reply that spent its whole limit on reasoning would do the same again, and be paid for again.
   * So it is asked for once more only if the limit can be raised.
   */
  private async sendUntilAnswered(
    request: NextRequest,
    onEvent: (event: ModelEvent) => void,
  ): Promise<Reply> {
    let written = 0;
    const listen = (event: ModelEvent): void => {
      if (event.type === 'usage') written = event.usage.completionTokens;
      onEvent(event);
    };
    let room = await this.makeRoom(request);
    if (this.neededOutput > (room ?? 0)) room = await this.widestOutput(request, this.neededOutput);
    const reply = await this.send(request, room, listen);
    if (!reply.cutOff) return reply;

    const limit = reply.outputLimit ?? written;
    const wider = await this.widestOutput(request, Math.max(limit * 4, LONG_REPLY));
    const canRaise = !reply.wasLimitLowered && wider > limit * LEAST_RAISE;
    if (canRaise) this.neededOutput = wider;
    if (hasSubstance(reply)) return reply;
    if (!canRaise) throw spentOnReasoning(limit);

    const reason = `The model ran into its output limit, which is now ${count(wider, 'token')}.`;
    onEvent({ type: 'retry', reason, attempt: 1, maxAttempts: 2, delayMs: 0 });
    const second = await this.send(request, wider, listen);
    if (second.cutOff && !hasSubstance(second)) throw spentOnReasoning(second.outputLimit ?? wider);
    return second;
  }

  /** The most that the model and the context allow, with `guess` for a limit that is unknown. */
  private async widestOutput(request: NextRequest, guess: number): Promise<number> {
    const size = await this.known.find(request.signal);
    const limit = this.known.outputLimit ?? guess;
    if (size === undefined || limit <= roomBeside(size, this.estimator.ceiling(request)))
      return limit;
    return Math.min(
      limit,
      roomBeside(size, sizeOfRequest(request, await this.estimator.counter(request))),
    );
  }

  /** Returns the output limit for the reply, if there is one to send. */
  private async makeRoom(request: NextRequest): Promise<number | undefined> {
    const ceiling = this.estimator.ceiling(request);
    const mayMatter = this.known.hasAnswered && ceiling > usualLimit(this.limitsFor(SMALLEST_SIZE));
    const size = mayMatter ? await this.known.find(request.signal) : this.size;
    if (size === undefined) return undefined;

    const limits = this.limitsFor(size);
    if (ceiling <= usualLimit(limits)) return outputRoom(limits, ceiling);
    return (await this.fit(request, limits)).outputRoom;
  }

  private async fit(
    request: NextRequest,
    limits: ContextLimits,
  ): Promise<{ shrank: boolean; outputRoom?: number }> {
    const counter = await this.estimator.counter(request);
    const tokens = sizeOfRequest(request, counter);
    const isOver = tokens > usualLimit(limits);
    const done =
      isOver && (await compact(request, { limits, counter, summariser: this.summariser }));
    if (done) request.emit({ type: 'notice', text: describeCompaction(done) });
    return { shrank: Boolean(done), outputRoom: outputRoom(limits, done ? done.after : tokens) };
  }

  private async send(
    request: NextRequest,
    maxOutputTokens: number | undefined,
    onEvent: (event: ModelEvent) => void,
    attempt = 1,
  ): Promise<Reply> {
    const { system, schemas: tools, conversation, signal } = request;
    const parts = { system, tools, conversationId: conversation.id, signal, maxOutputTokens };
    let hasStreamed = false;
    try {
      const reply = await this.model.complete({
        ...parts,
        messages: conversation.messages,
        onEvent: (event) => {
          hasStreamed ||= event.type === 'text' || event.type === 'reasoning';
          if (hasStreamed) this.known.noteAnswer();
          onEvent(event);
        },
      });
      this.known.noteAnswer();
      return reply;
    } catch (error) {
      if (!isOverflow(error) || attempt > MOST_OVERFLOWS) throw error;
      if (hasStreamed) {
        const maxAttempts = MOST_OVERFLOWS + 1;
        onEvent({ type: 'retry', reason: error.message, attempt, maxAttempts, delayMs: 0 });
      }
      return this.send(request, await this.recover(request, error), onEvent, attempt + 1);
    }
  }

  /** Learns from an overflow and compacts. Returns the room for the reply. */
  private async recover(request: NextRequest, overflow: ModelError): Promise<number | undefined> {
    this.known.noteAnswer();
    const tokens = sizeOfRequest(request, await this.estimator.counter(request));
    // With no figure from the endpoint, all that is known is that this request was too long.
    const size =
      overflow.limit ?? Math.min((await this.known.find(request.signal)) ?? tokens, tokens);
    this.known.noteOverflow(size);
    this.estimator.scaleUp(size / tokens);

    const fitted = await this.fit(request, this.limitsFor(size)).catch((error) => {
      throw isOverflow(error) && overflow.limit === undefined ? overflow : error;
    });
    if (!fitted.shrank) throw overflow;
    return fitted.outputRoom;
  }

  private limitsFor(size: number): ContextLimits {
    const { outputLimit } = this.known;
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

/** What is known of one model's context size and output limit. */
class ModelLimits {
  readonly model: Model;
  /** Whether the model has answered. Until then, nothing waits for its size. */
  hasAnswered = false;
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
  noteAnswer(): void {
    if (this.hasAnswered) return;
    this.hasAnswered = true;
    this.asking = this.ask();
  }

  /** Waits for the endpoint to state the size. If that fails, only an overflow can reveal it. */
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
  forgetSize(): void {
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

export interface ContextUse {
  tokens: number;
  /** Undefined until the endpoint has stated it. */
  size: number | undefined;
}

export interface ContextReport {
  size: number | undefined;
  /** The size of a request at which compaction starts. */
  limit: number | undefined;
  parts: { name: string; tokens: number }[];
}

function breakDown(request: RequestContent, counter: TokenCounter): ContextReport['parts'] {
  const { kept, cut } = request.conversation.history;
  const sizeOf = (role: Message['role']): number =>
    sum(kept, ({ message }) => (message.role === role ? counter.message(message) : 0));
  return [
    { name: 'System prompt and rules', tokens: counter.text(request.system) },
    { name: 'Tool definitions', tokens: sizeOfTools(request.schemas, counter) },
    { name: 'Notes on earlier messages', tokens: cut ? counter.message(cut.notes) : 0 },
    { name: 'Your messages', tokens: sizeOf('user') },
    { name: "The model's replies", tokens: sizeOf('assistant') },
    { name: 'Tool output', tokens: sizeOf('tool') },
  ];
}
