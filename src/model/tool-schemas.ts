/**
 * One schema that a provider refuses fails every request, and MCP servers send all kinds. What is
 * changed here only guides the model: a tool still checks its arguments against its own schema.
 */

import { isFields } from './attachments.ts';
import type { Fields } from './model.ts';

const ALTERNATIVES = ['anyOf', 'oneOf', 'allOf'];
const NAMED_SCHEMAS = ['properties', '$defs', 'definitions', 'patternProperties'];
const INNER_SCHEMAS = [...ALTERNATIVES, 'items', 'prefixItems', 'additionalProperties'];

/** The keywords of Gemini's `Schema`, which is a part of OpenAPI's. */
const PLAIN_KEYWORDS = new Set([
  ...['type', 'title', 'description', 'nullable', 'default', 'enum', 'anyOf', 'pattern'],
  ...['properties', 'required', 'items', 'minItems', 'maxItems'],
  ...['minimum', 'maximum', 'minLength', 'maxLength'],
]);

/** References that lead to each other many times would otherwise grow without bound. */
const MOST_INLINED = 200;

export function acceptableSchema(schema: Fields, mustBePlain: boolean): Fields {
  const whole = withItems(asOneObject(schema));
  return mustBePlain ? plain(whole, { root: schema, inlined: 0 }, []) : whole;
}

/** OpenAI and Anthropic take only an object at the top, with no alternatives. */
function asOneObject(schema: Fields): Fields {
  const { anyOf, oneOf, allOf, not, enum: values, $ref, ...rest } = schema;
  const branches = (list: unknown): Fields[] =>
    listOf(list)
      .filter(isFields)
      .map((branch) => ({ ...follow(branch.$ref, schema), ...branch }));
  const certain = [...branches([{ $ref }]), ...branches(allOf), rest];
  const all = [...branches(anyOf), ...branches(oneOf), ...certain];

  const choices = new Map<string, unknown[]>();
  for (const [name, inner] of all.flatMap(({ properties }) => Object.entries(properties ?? {}))) {
    choices.set(name, [...(choices.get(name) ?? []), inner]);
  }
  const properties = Object.fromEntries(
    [...choices].map(([name, anyOf]) => [name, anyOf.length === 1 ? anyOf[0] : { anyOf }]),
  );
  const required = [...new Set(certain.flatMap((branch) => listOf(branch.required)))];
  return { ...rest, type: 'object', properties, ...(required.length > 0 && { required }) };
}

/** OpenAI and Gemini refuse an array that does not say what it holds. */
function withItems(schema: Fields): Fields {
  const lacksItems = [schema.type].flat().includes('array') && schema.items === undefined;
  return mapInner(lacksItems ? { ...schema, items: {} } : schema, withItems);
}

function plain(
  schema: Fields,
  document: { root: Fields; inlined: number },
  path: unknown[],
): Fields {
  const { $ref, allOf, ...own } = schema;
  if ($ref !== undefined) {
    const mayInline = !path.includes($ref) && document.inlined++ < MOST_INLINED;
    const referred = (mayInline && follow($ref, document.root)) || { type: 'object' };
    return plain({ ...withItems(referred), ...own }, document, [...path, $ref]);
  }
  if (allOf !== undefined) {
    return plain(Object.assign({}, ...listOf(allOf).filter(isFields), own), document, path);
  }
  return mapInner(inPlainKeywords(own), (inner) => plain(inner, document, path));
}

function inPlainKeywords(own: Fields): Fields {
  const types = [own.type ?? []].flat();
  const [type, ...otherTypes] = types.filter((each) => each !== 'null');
  const values = 'const' in own ? [own.const] : listOf(own.enum);
  const isOfWords = values.length > 0 && values.every((value) => typeof value === 'string');
  const required = listOf(own.required).filter((name) => `${name}` in Object(own.properties));
  const restated: Fields = {
    ...own,
    type: isOfWords ? 'string' : otherTypes.length > 0 ? undefined : type,
    nullable: types.includes('null') || own.nullable,
    enum: isOfWords ? values : undefined,
    anyOf: own.anyOf ?? own.oneOf,
    items: Array.isArray(own.items) ? { anyOf: own.items } : own.items,
    required: required.length > 0 ? required : undefined,
  };
  const kept = Object.entries(restated).filter(
    ([keyword, value]) => PLAIN_KEYWORDS.has(keyword) && value !== undefined,
  );
  return Object.fromEntries(kept);
}

/** `schema`, with `change` applied to each schema directly inside it. */
function mapInner(schema: Fields, change: (inner: Fields) => Fields): Fields {
  const one = (inner: unknown): unknown => (isFields(inner) ? change(inner) : inner);
  const changed = Object.entries(schema).map(([keyword, value]) => {
    if (NAMED_SCHEMAS.includes(keyword) && isFields(value)) {
      const named = Object.entries(value).map(([name, inner]) => [
        name,
        one(inner === true ? {} : inner),
      ]);
      return [keyword, Object.fromEntries(named)];
    }
    if (!INNER_SCHEMAS.includes(keyword)) return [keyword, value];
    return [keyword, Array.isArray(value) ? value.map(one) : one(value)];
  });
  return Object.fromEntries(changed);
}

/** What a reference such as `#/$defs/Point` names. */
function follow(reference: unknown, root: Fields): Fields | undefined {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
  let found: unknown = root;
  for (const name of reference.split('/').slice(1)) found = Object(found)[name];
  return isFields(found) ? found : undefined;
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
