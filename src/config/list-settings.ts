import * as z from 'zod';
import { type SettingFacts, settingFacts } from './setting.ts';
import { settingsSchema } from './settings.ts';

export interface SettingEntry extends SettingFacts {
  /** The full name, such as `view.kind`. */
  key: string;
  schema: z.ZodType;
}

export interface SettingReference extends SettingFacts {
  key: string;
  /** In words, such as `list of text` or `auto | off`. */
  type: string;
  default: unknown;
}

export const settingEntries: readonly SettingEntry[] = entriesOf(settingsSchema, '');

/** Every setting, for `hamster config` and the reference. */
export function listSettings(): SettingReference[] {
  return settingEntries.map(({ schema, ...facts }) => ({
    ...facts,
    type: describeType(schema),
    default: defaultOf(schema),
  }));
}

export function defaultOf(schema: z.ZodType): unknown {
  return schema.safeParse(undefined).data;
}

/** The value at a full name in nested settings. */
export function valueAt(settings: object, key: string): unknown {
  const descend = (parent: unknown, name: string): unknown =>
    (parent as Record<string, unknown> | undefined)?.[name];
  return key.split('.').reduce(descend, settings);
}

function entriesOf(members: z.ZodObject, prefix: string): SettingEntry[] {
  return Object.entries<z.ZodType>(members.shape).flatMap(([name, schema]) => {
    const key = prefix + name;
    const facts = settingFacts.get(schema);
    if (facts) return [{ ...facts, key, schema }];

    const inner = schema instanceof z.ZodPrefault ? schema.unwrap() : undefined;
    if (inner instanceof z.ZodObject) return entriesOf(inner, `${key}.`);
    throw new Error(`Declare "${key}" with setting() or group().`);
  });
}

function describeType(schema: z.ZodType): string {
  return inWords(z.toJSONSchema(schema, { unrepresentable: 'any' }));
}

const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  integer: 'whole number',
  boolean: 'true | false',
};

function inWords(shape: z.core.JSONSchema.JSONSchema): string {
  if (shape.enum) return shape.enum.join(' | ');
  if (shape.const !== undefined) return String(shape.const);
  if (shape.anyOf) return shape.anyOf.map(inWords).join(' or ');
  if (shape.format === 'uri') return 'address';
  if (shape.type === 'array') return `list of ${inWords(Object(shape.items))}`;
  return [shape.type ?? 'JSON']
    .flat()
    .map((type) => TYPE_WORDS[type] ?? type)
    .join(' or ');
}

/** Such lists add up, or a project's list of secret files would cancel the user's. */
export function startsAsEmptyList({ schema }: SettingEntry): boolean {
  const initial = defaultOf(schema);
  return Array.isArray(initial) && initial.length === 0;
}
