/** Reads what follows a command's name. */

import type { GivenPaths } from '../operations/paths.ts';
import { UsageError } from '../platform/errors.ts';

/** Quotes hold a word together. Nothing else is special, so `app/(auth)` and `a\b` stay as typed. */
export function wordsOf(argument: string): string[] {
  const words = argument.matchAll(/(--[\w-]+=)?(?:"([^"]*)"|'([^']*)')|\S+/g);
  return [...words].map(([whole, option = '', double, single]) => {
    const quoted = double ?? single;
    return quoted === undefined ? whole : option + quoted;
  });
}

/** Splits `--take <side>` from the other words. */
export function withTake<Side extends string>(
  argument: string,
  sides: readonly Side[],
): { words: string[]; take: Side | undefined } {
  const words = wordsOf(argument).flatMap((word) =>
    word.startsWith('--take=') ? word.split('=') : [word],
  );
  const at = words.indexOf('--take');
  const take = at === -1 ? undefined : oneOf(words.splice(at, 2)[1] ?? '', sides, '--take');
  const unknown = words.find((word) => word.startsWith('--'));
  if (unknown) throw new UsageError(`There is no option ${unknown} here.`, 'See /help.');
  return { words, take };
}

export function oneOf<T extends string>(typed: string, choices: readonly T[], subject: string): T {
  const found = choices.find((choice) => choice === typed.toLowerCase());
  if (found) return found;
  throw new UsageError(`${subject} takes one of ${choices.join(', ')}, and not "${typed}".`);
}

export function wholeNumber(typed: string): number {
  if (/^[1-9]\d{0,8}$/.test(typed)) return Number(typed);
  throw new UsageError(`"${typed}" is not a whole number, 1 or more.`);
}

/** An argument that holds only paths. */
export function pathsIn(argument: string): GivenPaths {
  return { names: wordsOf(argument), from: 'message' };
}
