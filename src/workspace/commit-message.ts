import type { Operation } from '../draft/history.ts';
import { printableLine } from '../platform/printable.ts';
import { headline, listSome } from '../platform/wording.ts';

/** Unlike a comment sign, it leaves a line such as `#12 is fixed` in the message. */
const CUT_LINE = '# ---- This line and all below it are left out. An empty message cancels. ----';

/** A subject such as `fix(qa): …`, whose type tools expect in lower case. */
const TYPED = /^[a-z]+\([^)]+\)!?: /;

/**
 * A message in the user's own words: the tasks that changed `paths` after the last commit's time.
 */
export function suggestMessage(
  operations: readonly Operation[],
  paths: readonly string[],
  since: number,
): string {
  const turns = operations.filter(
    ({ kind, steps }) => kind === 'turn' && paths.some((path) => steps.has(path)),
  );
  const recent = turns.filter(({ time }) => time >= since);
  const tasks = new Set((recent.length > 0 ? recent : turns.slice(-1)).map(({ label }) => label));

  const [first = `Update ${listSome(paths, 3)}`, ...later] = tasks;
  const line = headline(first.replace(/\.$/, ''));
  const subject = TYPED.test(line) ? line : line.replace(/^./, (start) => start.toUpperCase());
  return [subject, later.map((task) => `- ${task}`).join('\n')].join('\n\n').trim();
}

export function messageTemplate(message: string, paths: readonly string[]): Buffer {
  const files = paths.map((path) => `#   ${printableLine(path)}\n`).join('');
  return Buffer.from(`${message}\n\n${CUT_LINE}\n# To commit:\n${files}`);
}

export function messageFrom(edited: Buffer): string {
  const [message = ''] = new TextDecoder().decode(edited).split(CUT_LINE);
  return message.replaceAll('\r\n', '\n').trim();
}
