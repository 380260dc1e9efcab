/**
 * Checks the arguments of best-of-N. It is apart from the attempts, so that parsing a command does
 * not load them.
 */

import { UsageError } from '../../platform/errors.ts';

/** Each attempt has a view, a conversation and a run of the checks of its own. */
export const MAX_ATTEMPTS = 8;

export function checkAttemptCount(amount: number, models: readonly string[] = []): void {
  if (amount > MAX_ATTEMPTS) {
    throw new UsageError(`${amount} attempts are too many.`, `The most is ${MAX_ATTEMPTS}.`);
  }
  if (models.length > amount) {
    const message = `There are more models (${models.length}) than attempts (${amount}).`;
    throw new UsageError(message, 'Give each model at least one attempt.');
  }
}

/** Splits `a, b` into `a` and `b`. */
export function splitModels(text: string): string[] {
  const models = text.split(',').map((id) => id.trim());
  if (!models.includes('')) return models;
  throw new UsageError(`"${text}" is not a list of models.`, 'Put commas between their ids.');
}
