import { explain } from '../../platform/errors.ts';
import { printable, printableLine } from '../../platform/printable.ts';
import { eraseLive } from './live.ts';

const CLEAR_LINE = '\r\x1b[K';
let isShowingProgress = false;
let hasPrintedJson = false;

/** Prints a result. Escape sequences in it show as text. */
export function print(text: string): void {
  showProgress(undefined);
  process.stdout.write(`${printable(text)}\n`);
}

/** Prints what is not the result: notices, progress, errors. */
export function warn(text: string): void {
  showProgress(undefined);
  process.stderr.write(`${printable(text)}\n`);
}

/** One line of JSON. The controls that JSON lets through are escaped too, for a terminal's sake. */
export function printJson(value: unknown): void {
  hasPrintedJson = true;
  const spell = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  process.stdout.write(`${JSON.stringify(value).replace(/[\x7f-\x9f]/g, spell)}\n`);
}

/** As the last of a stream of events. */
export function printJsonError(error: unknown): void {
  const { message, hint, exitCode } = explain(error);
  printJson({ type: 'error', message, hint, exitCode });
}

/** In place of a result. After one it would make two documents of the output. */
export function printJsonErrorIfFirst(error: unknown): void {
  if (!hasPrintedJson) printJsonError(error);
}

/** Shows one line that the next output replaces. Only a terminal gets it. */
export function showProgress(text: string | undefined): void {
  eraseLive();
  if (!process.stderr.isTTY || (text === undefined && !isShowingProgress)) return;
  const line = printableLine(text ?? '').slice(0, (process.stderr.columns || 80) - 1);
  process.stderr.write(CLEAR_LINE + line);
  isShowingProgress = text !== undefined;
}
