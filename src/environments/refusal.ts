import { ExitCode, HamsterError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { headline, listSome } from '../platform/wording.ts';

/**
 * `conflict` is a request that does not fit the present state, such as a name that is taken.
 * `stale` is an edit of something that another has changed since its author looked.
 */
export type RefusalKind = 'invalid' | 'not-found' | 'conflict' | 'stale';

/** A request that was turned down, and changed nothing. */
export class Refusal extends HamsterError {
  readonly kind: RefusalKind;

  constructor(kind: RefusalKind, message: string, hint?: string) {
    super(message, { hint, exitCode: kind === 'invalid' ? ExitCode.usage : ExitCode.failed });
    this.kind = kind;
  }
}

/** What was typed, fit to stand in a refusal. */
export function quote(text: string): string {
  return `"${printableLine(headline(text))}"`;
}

/** Each of `conflicts` is a clause on what the other person did. */
export function refuseIfStale(conflicts: readonly string[]): void {
  if (conflicts.length === 0) return;
  const message = `Meanwhile, somebody has ${listSome(conflicts)}.`;
  throw new Refusal('stale', message, 'Nothing was changed.');
}
