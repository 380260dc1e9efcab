/** Makes a tool's argument schema one that the SDK and strict providers take. A sound one stays. */

type Schema = Record<string, unknown>;

const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const COMBINERS = ['anyOf', 'oneOf', 'allOf'];
const SCHEMA_MAPS = ['properties', 'patternProperties', '$defs', 'definitions'];
const SCHEMA_LISTS = [...COMBINERS, 'prefixItems'];
const SUBSCHEMAS = ['items', 'additionalProperties', 'not'];
const TEXTS = ['$schema', 'title', 'description'];
/** Where null is a value. Elsewhere it is how some languages write a field that is not set. */
const MAY_BE_NULL = ['default', 'const'];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Undefined if the schema allows no object, since a call's arguments are always one. */
export function repairSchema(given: unknown): Schema | undefined {
  // PHP writes an empty object as `[]`.
  const isEmpty = given === undefined || given === null || given === true || isEmptyList(given);
  const root = isEmpty ? {} : given;
  if (!isRecord(root)) return undefined;
  try {
    const tidied = tidy(root, root);
    return tidied.type === 'object' ? tidied : flatten(tidied, tidied, new Map());
  } catch (error) {
    // Nested deeper than the stack.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

/** Drops what is malformed, at every depth. The server still judges the arguments that it gets. */
function tidy(node: unknown, root: Schema): Schema {
  if (typeof node === 'string' && TYPES.includes(node)) return tidy({ type: node }, root);
  if (!isRecord(node)) return {};
  const schema: Schema = Object.fromEntries(
    Object.entries(node)
      .map(([keyword, value]) => [keyword, tidyKeyword(keyword, value, root)])
      .filter(([, value]) => value !== undefined),
  );
  // OpenAI and Gemini refuse a list that does not say what it holds.
  if ([schema.type].flat().includes('array')) schema.items ??= {};
  return schema;
}

function tidyKeyword(keyword: string, value: unknown, root: Schema): unknown {
  if (value === null) return MAY_BE_NULL.includes(keyword) ? null : undefined;
  const below = (node: unknown): unknown => (typeof node === 'boolean' ? node : tidy(node, root));
  if (SCHEMA_MAPS.includes(keyword)) return tidyEach(value, root);
  if (SCHEMA_LISTS.includes(keyword)) return Array.isArray(value) ? value.map(below) : undefined;
  if (SUBSCHEMAS.includes(keyword)) return Array.isArray(value) ? value.map(below) : below(value);
  if (keyword === '$ref') return isDangling(value, root) ? undefined : value;
  return isWellFormed(keyword, value) ? value : undefined;
}

/** The SDK wants each argument's schema to be an object. */
function tidyEach(named: unknown, root: Schema): Schema {
  const entries = Object.entries(isRecord(named) ? named : {}).filter(([, node]) => node !== false);
  return Object.fromEntries(entries.map(([name, node]) => [name, tidy(node, root)]));
}

function isWellFormed(keyword: string, value: unknown): boolean {
  const isText = (each: unknown): boolean => typeof each === 'string';
  if (keyword === 'type') return [value].flat().every((type) => TYPES.includes(type as string));
  if (keyword === 'required') return Array.isArray(value) && value.every(isText);
  if (keyword === 'enum') return Array.isArray(value);
  return !TEXTS.includes(keyword) || isText(value);
}

function isDangling(reference: unknown, root: Schema): boolean {
  return typeof reference !== 'string' || (reference.startsWith('#/') && !resolve(reference, root));
}

/** What a reference such as `#/$defs/Row` points at, if it is within the schema. */
function resolve(reference: unknown, root: Schema): Schema | undefined {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const steps = process
    .getBuiltinModule('node:querystring')
    .unescape(reference)
    .split('/')
    .slice(1);
  const found = steps.reduce<unknown>(
    (node, step) => Object(node)[step.replaceAll('~1', '/').replaceAll('~0', '~')],
    root,
  );
  return isRecord(found) ? found : undefined;
}

/**
 * One object with the arguments of every alternative. It allows more than the original, so its
 * description says which go together. `done` keeps references from going round in a circle.
 */
function flatten(
  node: Schema,
  root: Schema,
  done: Map<Schema, Schema | undefined>,
): Schema | undefined {
  if (done.has(node)) return done.get(node);
  done.set(node, undefined);
  const { type = 'object', $ref, anyOf, oneOf, allOf, ...own } = node;
  if (![type].flat().includes('object')) return undefined;

  const objectsIn = (...nodes: unknown[]): Schema[] =>
    nodes
      .flat()
      .filter(isRecord)
      .flatMap<Schema>((each) => flatten(each, root, done) ?? []);
  const parts = [own, ...objectsIn(resolve($ref, root), allOf)];
  const choices = objectsIn(anyOf, oneOf);
  if (choices.length === 0 && [anyOf, oneOf].flat().some(Boolean)) return undefined;

  const inEveryChoice = requiredOf(choices[0] ?? {}).filter((name) =>
    choices.every((choice) => requiredOf(choice).includes(name)),
  );
  const required = [...new Set([...parts.flatMap(requiredOf), ...inEveryChoice])];
  const forms = new Set(choices.map((choice) => `{${requiredOf(choice).join(', ')}}`));
  const note = forms.size > 1 && `Give at least one of these sets: ${[...forms].join(' or ')}.`;
  const flat = {
    type: 'object',
    ...own,
    properties: mergeProperties([...parts, ...choices]),
    ...(required.length > 0 && { required }),
    ...(note && { description: [own.description, note].filter(Boolean).join(' ') }),
  };
  done.set(node, flat);
  return flat;
}

function requiredOf({ required }: Schema): string[] {
  return Array.isArray(required) ? required : [];
}

/** An argument that the alternatives define differently may take any of those forms. */
function mergeProperties(schemas: Schema[]): Schema {
  const forms = new Map<string, Map<string, unknown>>();
  for (const [name, form] of schemas.flatMap(({ properties }) =>
    Object.entries(properties ?? {}),
  )) {
    const known = forms.get(name) ?? new Map();
    const isOnlyChoice = Object.keys(form).join() === 'anyOf' && form.anyOf.length > 0;
    for (const each of isOnlyChoice ? form.anyOf : [form]) known.set(JSON.stringify(each), each);
    forms.set(name, known);
  }
  return Object.fromEntries(
    [...forms].map(([name, each]) => {
      const anyOf = [...each.values()];
      return [name, anyOf.length === 1 && isRecord(anyOf[0]) ? anyOf[0] : { anyOf }];
    }),
  );
}
