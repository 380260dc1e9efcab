import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import type { Dialogue, Option } from '../../operations/dialogue.ts';
import { printable } from '../../platform/printable.ts';
import { interrupt, interruption } from './interrupt.ts';
import { print, showProgress, warn } from './output.ts';

export function hasTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Questions on a plain terminal, a line at a time. Without one, each is declined at once. */
export const terminalDialogue: Dialogue = { say: print, ask, choose, signal: interruption };

export async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} [y/N]`)) ?? '');
}

function ask(question: string, { secret = false } = {}): Promise<string | undefined> {
  if (!hasTerminal() || interruption.aborted) return Promise.resolve(undefined);
  showProgress(undefined);
  const prompt = `${printable(question)} `;
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const output = secret ? nowhere : process.stderr;
  const lines = createInterface({
    input: process.stdin,
    output,
    terminal: true,
    signal: interruption,
  });
  // Only now is the terminal's own echo off.
  if (secret) process.stderr.write(prompt);

  return new Promise((resolve) => {
    let answer: string | undefined;
    lines.on('SIGINT', interrupt).on('close', () => {
      if (secret || answer === undefined) process.stderr.write('\n');
      resolve(answer || undefined);
    });
    lines.question(prompt, (typed) => {
      answer = typed.trim();
      lines.close();
    });
  });
}

async function choose<T>(question: string, options: Option<T>[]): Promise<T | undefined> {
  if (!hasTerminal()) return undefined;
  warn([question, ...options.map(({ label }, index) => `  ${index + 1}. ${label}`)].join('\n'));
  for (;;) {
    const answer = await ask(`Number (1-${options.length}, or Enter for none):`);
    const option = options[Number(answer) - 1];
    if (answer === undefined || option) return option?.value;
  }
}

/** The same for an operation whose words are not the result, and so go to standard error. */
export const warningDialogue: Dialogue = { ...terminalDialogue, say: warn };
