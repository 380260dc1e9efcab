import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, it } from 'vitest';
import { withParts } from '../../bench/support/with-parts.js';

const names = readdirSync('bench/support/parts').map((file) => basename(file, '.ts'));

// No test runs the benchmarks, so a moved or renamed export would otherwise go unnoticed.
it.each(names)('bundles and loads the parts named %s', async (name) => {
  expect(await withParts(name, Object.keys)).not.toEqual([]);
});
