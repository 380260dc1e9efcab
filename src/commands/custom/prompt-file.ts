/** A command or a skill as it is written: Markdown, after optional YAML front matter. */

import * as z from 'zod';
import { HamsterError } from '../../platform/errors.ts';
import { parseMarkdownFile } from '../../platform/front-matter.ts';

export interface PromptFile {
  description: string | undefined;
  argumentHint: string | undefined;
  body: string;
}

const oneLine = z.string().transform((text) => text.replace(/\s+/g, ' ').trim() || undefined);
const fieldsSchema = z.object({
  description: oneLine.optional(),
  // To YAML, `[file]` is a list.
  'argument-hint': z
    .union([oneLine, z.array(z.string()).transform((words) => `[${words.join(', ')}]`)])
    .optional()
    .catch(undefined),
});

export function parsePromptFile(content: Buffer): PromptFile {
  const { fields, body } = parseMarkdownFile(content);
  if (body === '') throw new HamsterError('it has no instructions');

  const known = fieldsSchema.safeParse(fields).data;
  if (!known) throw new HamsterError('its description is not plain text');
  return { description: known.description, argumentHint: known['argument-hint'], body };
}

/** The prompt with what the user typed in place of `$ARGUMENTS`, or else after it. */
export function withArguments(body: string, argument: string): string {
  if (body.includes('$ARGUMENTS')) return body.split('$ARGUMENTS').join(argument);
  return argument ? `${body}\n\n${argument}` : body;
}
