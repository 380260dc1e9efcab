import { ExitCode, HamsterError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { headline } from '../platform/wording.ts';

/** `conflict` is a request that does not fit the present state, such as a name that is taken. */
export type RefusalKind = 'invalid' | 'not-found' | 'conflict';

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
