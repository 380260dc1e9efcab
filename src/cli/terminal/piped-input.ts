import fs from 'node:fs';
import { setImmediate as afterPendingReads } from 'node:timers/promises';
import { withoutKeys } from '../../platform/api-keys.ts';
import { UsageError } from '../../platform/errors.ts';
import { formatSize } from '../../platform/wording.ts';
import { interruption } from './interrupt.ts';
import { warn } from './output.ts';

const MAX_BYTES = 1024 * 1024;

/** How long input may pause: a shell's pipe, or the socket that a parent program often leaves open. */
const PATIENCE_MS = { pipe: 2000, socket: 30, expected: 30_000 };

/**
 * What was piped in; empty on a terminal. A pipe that stays open and silent must not hang a script,
 * so the wait is short unless input is `expected`.
 */
export async function readPipedInput({ expected }: { expected: boolean }): Promise<string> {
  const stats = fs.fstatSync(0);
  if (stats.isCharacterDevice()) return '';

  const { stdin } = process;
  const chunks: Buffer[] = [];
  let size = 0;
  const giveUp = async (): Promise<void> => {
    // On a busy machine the timer can fire before input that is waiting has been read.
    const sizeBefore = size;
    await afterPendingReads();
    if (size > sizeBefore || !stdin.readable) return;
    if (size > 0 || !stats.isSocket())
      warn('Standard input went silent, so Hamster stopped waiting.');
    stdin.destroy();
  };
  const patience = expected ? 'expected' : stats.isSocket() ? 'socket' : 'pipe';
  let timer = setTimeout(giveUp, PATIENCE_MS[patience]);

  stdin.on('data', (chunk: Buffer) => {
    clearTimeout(timer);
    timer = setTimeout(giveUp, PATIENCE_MS.expected);
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) stdin.destroy();
  });
  interruption.addEventListener('abort', () => stdin.destroy());
  await new Promise((resolve) =>
    stdin.on('end', resolve).on('close', resolve).on('error', resolve),
  );
  clearTimeout(timer);
  interruption.throwIfAborted();

  if (size <= MAX_BYTES) return new TextDecoder().decode(Buffer.concat(chunks));
  const message = `Standard input is over ${formatSize(MAX_BYTES)}.`;
  throw new UsageError(message, 'Save it as a file in the project, and name that in the task.');
}

/** The words, then whatever was piped in. A key in them would be stored, and sent to the model. */
export async function readText(words: string[], noun: string, example: string): Promise<string> {
  const typed = words.join(' ').trim();
  const piped = await readPipedInput({ expected: typed === '' });
  const text = [typed, piped.trim()].filter(Boolean).join('\n\n');
  if (text === '') throw new UsageError(`There is no ${noun}.`, `Try: ${example}`);
  const kept = withoutKeys(text);
  if (kept !== text) warn(`Something like an API key was left out of the ${noun}.`);
  return kept;
}
