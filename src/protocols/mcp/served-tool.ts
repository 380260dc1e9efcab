/** A tool as an outside agent gets it. It knows no transport. */

import * as z from 'zod';
import { describeError, UsageError } from '../../platform/errors.ts';

/** What a call can change: nothing; a draft; or the user's own files, branches or network. */
export type Reach = 'reads' | 'drafts' | 'writes';

/** Text for a model, or data, which goes out both as JSON text and as structured content. */
export type Served = string | { text: string; isError: boolean } | { data: object };

export interface Call {
  /** Tells the clients of one server apart, as far as the protocol can. */
  client: string;
  signal: AbortSignal;
}

export interface ServedTool {
  name: string;
  description: string;
  reach: Reach;
  /** Whether it can reach beyond the machine. */
  isOpenWorld?: boolean;
  /** A JSON Schema. */
  schema: Record<string, unknown>;
  /** What it throws becomes an error result, with its hint. */
  call(args: Record<string, unknown>, call: Call): Promise<Served>;
}

interface Definition<Shape extends z.ZodRawShape> extends Omit<ServedTool, 'schema' | 'call'> {
  parameters: Shape;
  run(args: z.infer<z.ZodObject<Shape>>, call: Call): Promise<Served>;
}

/** An unknown argument is refused: a misspelt field must not pass for an update that was made. */
export function serveTool<Shape extends z.ZodRawShape>({
  parameters,
  run,
  ...about
}: Definition<Shape>): ServedTool {
  const strict = z.strictObject(parameters);
  const { $schema: _, ...schema } = z.toJSONSchema(strict, { io: 'input' });
  return {
    ...about,
    schema,
    async call(args, call) {
      // Some models fill every optional argument with null.
      const given = JSON.parse(JSON.stringify(args), (_, value) => value ?? undefined);
      const parsed = strict.safeParse(given);
      if (parsed.success) return run(parsed.data, call);
      throw new UsageError(
        `Wrong arguments for ${about.name}.\n${z.prettifyError(parsed.error)}`,
        `It takes: ${Object.keys(parameters).join(', ') || 'none'}.`,
      );
    },
  };
}

/** What a tool threw, as an error result with its hint. */
export function failureOf(error: unknown): Served {
  if (process.env.HAMSTER_DEBUG) console.error(error);
  return { text: `Error: ${describeError(error)}`, isError: true };
}
