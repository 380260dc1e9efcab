import fs from 'node:fs';
import * as z from 'zod';
import { DamagedStateError, settingAside } from './damage.ts';
import { HamsterError, unlessMissing } from './errors.ts';

const newerSchema = z.object({ format: z.int().gt(1) });

/** Parses JSON that Hamster wrote. `place` names the file, and the line if there is one. */
export function parseStored<T>(text: string, schema: z.ZodType<T>, place: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new DamagedStateError(place, 'it is not valid JSON');
  }

  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;

  const fields = parsed.error.issues.map(({ path }) => path.join('.'));
  const format = newerSchema.safeParse(value).data?.format;
  if (format !== undefined && fields.includes('format')) {
    throw new HamsterError(`${place} has format ${format}, which this Hamster does not know.`, {
      hint: 'Upgrade Hamster to open it.',
    });
  }
  const [field] = fields;
  throw new DamagedStateError(place, field ? `"${field}" is wrong` : 'it has the wrong shape');
}

/** Reads a JSON file that Hamster wrote, or undefined if there is none. A damaged one stays. */
export function readStored<T>(file: string, schema: z.ZodType<T>): T | undefined {
  const text = unlessMissing(() => fs.readFileSync(file, 'utf8'));
  return text === undefined ? undefined : parseStored(text, schema, file);
}

/** The same, but a damaged file is moved aside. `loss` tells the user what is then missing. */
export function readOrSetAside<T>(file: string, schema: z.ZodType<T>, loss: string): T | undefined {
  return settingAside(file, loss, () => readStored(file, schema));
}
