import { type ErrorDetails, HamsterError } from '../platform/errors.ts';

export type ModelErrorKind =
  | 'no-key'
  | 'wrong-key'
  | 'no-credit'
  | 'unknown-model'
  | 'no-tools'
  | 'no-images'
  | 'bad-image'
  | 'context-overflow'
  /** The whole output limit went on reasoning. */
  | 'cut-off'
  /** The provider would not take back its own reasoning blocks. */
  | 'stale-reasoning'
  /** Moderation, a guardrail, a region or a privacy setting. */
  | 'refused'
  | 'invalid-request'
  | 'broken-history'
  | 'rate-limit'
  | 'server'
  | 'timeout'
  | 'dropped'
  | 'empty'
  | 'too-large'
  | 'unreachable'
  /** Something answers at the address, but not an OpenAI-compatible API. */
  | 'wrong-endpoint';

/** Present when the same request may well succeed later. */
export interface RetryAdvice {
  /** The wait that the server asked for. */
  afterMs?: number;
  /** A lower cap on attempts, for failures that are costly or seldom pass. */
  mostAttempts?: number;
}

interface ModelErrorDetails extends ErrorDetails {
  retry?: RetryAdvice;
  limit?: number;
  fittingOutput?: number;
}

export class ModelError extends HamsterError {
  readonly kind: ModelErrorKind;
  readonly retry: RetryAdvice | undefined;
  /** For `context-overflow`: the context size in tokens, if the server named it. */
  readonly limit: number | undefined;
  /** An output limit with which the request would fit the credit, the context or the model. */
  readonly fittingOutput: number | undefined;

  constructor(kind: ModelErrorKind, message: string, details: ModelErrorDetails) {
    super(message, details);
    this.kind = kind;
    this.retry = details.retry;
    this.limit = details.limit;
    this.fittingOutput = details.fittingOutput;
  }
}

export function isOverflow(error: unknown): error is ModelError & { kind: 'context-overflow' } {
  return error instanceof ModelError && error.kind === 'context-overflow';
}
