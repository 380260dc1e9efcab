/** How a failure crosses HTTP, in both directions. */

import * as z from 'zod';
import { Refusal } from '../environments/refusal.ts';
import { HamsterError } from '../platform/errors.ts';

const STATUSES = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  stale: 409,
  'other-member': 409,
  'too-large': 413,
  'too-many': 429,
  failed: 500,
} as const;

export type FailureKind = keyof typeof STATUSES;
type DenialKind = 'unauthenticated' | 'forbidden' | 'other-member' | 'too-large' | 'too-many';

/** A request that the server itself turned down. It changed nothing. */
export class Denial extends HamsterError {
  readonly kind: DenialKind;

  constructor(kind: DenialKind, message: string, hint?: string) {
    super(message, { hint });
    this.kind = kind;
  }
}

export const failureSchema = z.object({
  error: z.object({ kind: z.string(), message: z.string(), hint: z.string().optional() }),
});
export type FailureBody = z.infer<typeof failureSchema>;

export function toFailure(error: HamsterError): {
  body: FailureBody;
  status: (typeof STATUSES)[FailureKind];
} {
  const kind = error instanceof Refusal || error instanceof Denial ? error.kind : 'failed';
  const { message, hint } = error;
  return { body: { error: { kind, message, hint } }, status: STATUSES[kind] };
}

export function fromFailure({ error: { kind, message, hint } }: FailureBody): HamsterError {
  switch (kind) {
    case 'invalid':
    case 'not-found':
    case 'conflict':
    case 'stale':
      return new Refusal(kind, message, hint);
    case 'unauthenticated':
    case 'forbidden':
    case 'too-large':
    case 'too-many':
      return new Denial(kind, message, hint);
    default:
      return new HamsterError(message, { hint });
  }
}
