import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, it } from 'vitest';

/** From the top. A layer may import those after it; folders in one row may not import each other. */
const LAYERS = [
  ['cli', 'library'],
  ['ui'],
  ['server'],
  ['protocols'],
  ['commands'],
  ['operations'],
  ['environments'],
  ['workflows'],
  ['briefs'],
  ['agent'],
  ['tools'],
  ['workspace'],
  ['checks', 'lsp'],
  ['sandbox'],
  ['draft'],
  ['model'],
  ['auth'],
  ['config'],
  ['platform'],
];

const rankOf = (layer: string) => LAYERS.findIndex((row) => row.includes(layer));
const layerOf = (file: string) => relative('src', file).split(sep)[0] as string;

const imports = (readdirSync('src', { recursive: true }) as string[])
  .filter((name) => /\.tsx?$/.test(name))
  .map((name) => join('src', name))
  .flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/(?:from |import ?\(?\s*)'([^']+)'/g)].map(
      ([, name]) => ({
        file,
        name: name as string,
        from: layerOf(file),
        to: name?.startsWith('.') ? layerOf(join(dirname(file), name)) : undefined,
      }),
    ),
  );

it('has every source folder in a layer', () => {
  expect(readdirSync('src').filter((folder) => rankOf(folder) === -1)).toEqual([]);
});

it('has imports point down the layers, never up', () => {
  const crossing = imports.filter(({ from, to }) => to && to !== from && to !== '..');
  expect(crossing.length).toBeGreaterThan(100);
  expect(crossing.filter(({ from, to }) => rankOf(to as string) <= rankOf(from))).toEqual([]);
});

it('keeps models, processes and terminals out of the draft', () => {
  const foreign = /child_process|readline|tty|^ink$|^chalk$|\/model\/|\/git\.ts$/;
  expect(imports.filter(({ from, name }) => from === 'draft' && foreign.test(name))).toEqual([]);
});
