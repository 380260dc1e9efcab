import type { ParseArgsConfig } from 'node:util';
import { parseArgs } from 'node:util';
import { UsageError } from '../platform/errors.ts';
import { wordsOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

type Options = NonNullable<ParseArgsConfig['options']>;
type Parsed<T extends Options> = ReturnType<
  typeof parseArgs<{ options: T; allowPositionals: true }>
>;

export const FLAG = { type: 'boolean' } as const;
export const TEXT = { type: 'string' } as const;

/** Reads a command's `--options`, and at most `most` other words. */
export function withOptions<const T extends Options>(
  { name, usage }: SlashCommand,
  argument: string,
  options: T,
  most = Infinity,
): Parsed<T> {
  const hint = `Use: /${name} ${usage}`;
  let parsed: Parsed<T>;
  try {
    parsed = parseArgs({ args: wordsOf(argument), options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(`${(error as Error).message.split(/\.\s/)[0]}.`, hint);
  }
  if (parsed.positionals.length <= most) return parsed;
  throw new UsageError(`"${parsed.positionals[most]}" is one word too many.`, hint);
}
