import { distance } from 'fastest-levenshtein';
import { UsageError } from '../platform/errors.ts';

const SHORTEST = 4;
const LETTERS_PER_SLIP = 3;
const MOST_SLIPS = 2;

/** Any words are a task, so a mistyped subcommand would otherwise be sent to the model, and paid for. */
export function refuseMistyped(words: readonly string[], names: readonly string[]): void {
  const [first = ''] = words;
  const word = first.toLowerCase();
  if (word.length < SHORTEST || /\s/.test(word)) return;

  // Several words are probably a sentence, unless the first is near a name such as `set-key`.
  const candidates = words.length === 1 ? names : names.filter((name) => name.includes('-'));
  const [nearest] = candidates.toSorted((a, b) => distance(word, a) - distance(word, b));
  const slips = Math.min(Math.floor(word.length / LETTERS_PER_SLIP), MOST_SLIPS);
  if (nearest === undefined || distance(word, nearest) > slips) return;
  throw new UsageError(
    `There is no command "${first}". Did you mean \`hamster ${nearest}\`?`,
    'If it is a task, type it in the REPL, or give it to `hamster run`.',
  );
}
