import fs from 'node:fs';
import { expect } from 'vitest';

/**
 * Checks that every promised line of `test/fixtures/surface/NAME.txt` is among the `facts`. Only
 * what the manual shows is promised, so other facts pass, and a new promise is a line added by hand.
 */
export function expectKept(name: string, facts: string[]) {
  const promised = readPromises(name);
  expect(promised).not.toEqual([]);
  const now = new Set(facts);
  expect(
    promised.filter((fact) => !now.has(fact)),
    `Promised in ${fileOf(name)}, and now gone or changed`,
  ).toEqual([]);
}

/**
 * With `HAMSTER_TEST_RECORD=1`, adds `facts` to the promises. It is only for what the manual lists
 * in full, which is the generated reference and the library's types. It never removes a line.
 */
export function recordDocumented(name: string, facts: string[]) {
  if (!process.env.HAMSTER_TEST_RECORD) return;
  const all = new Set([...readPromises(name), ...facts]);
  fs.writeFileSync(fileOf(name), `${[...all].sort().join('\n')}\n`);
}

const fileOf = (name: string) => `test/fixtures/surface/${name}.txt`;
const readPromises = (name: string) =>
  fs.readFileSync(fileOf(name), 'utf8').split('\n').filter(Boolean);

/** The type of each field of a JSON value. The items of a list share one name, or one a `type`. */
export function shapeOf(name: string, value: any): string[] {
  if (value === null) return [`${name} exists`];
  if (typeof value !== 'object') return [`${name} exists`, `${name} is a ${typeof value}`];
  const tagOf = (item) => (/^[\w-]+$/.test(item?.type ?? '') && !item.key ? item.type : '');
  const inner = Array.isArray(value)
    ? value.flatMap((item) => shapeOf(`${name}[${tagOf(item)}]`, item))
    : Object.entries(value).flatMap(([key, field]) => shapeOf(`${name}.${key}`, field));
  return [`${name} exists`, ...inner];
}

/** Each thing that a JSON schema accepts, so that a narrower schema lacks a line. */
export function acceptedBy(name: string, schema: any): string[] {
  const { anyOf, oneOf, properties = {}, required = [], items, additionalProperties } = schema;
  const choices = schema.enum ?? ('const' in schema ? [schema.const] : undefined);
  const own = choices?.map((choice) => JSON.stringify(choice)) ?? [schema.type ?? []].flat();
  return [
    ...own.map((kind) => `${name} takes ${kind}`),
    ...(anyOf ?? oneOf ?? []).flatMap((option) => acceptedBy(name, option)),
    ...[items, additionalProperties].flatMap((inner) =>
      inner ? acceptedBy(`${name}[]`, inner) : [],
    ),
    ...Object.entries(properties).flatMap(([key, inner]) => [
      ...acceptedBy(`${name}.${key}`, inner),
      ...(required.includes(key) ? [] : [`${name}.${key} may be left out`]),
    ]),
  ];
}
