import { expect, it } from 'vitest';
import { PAGE_SIZE, pageOf } from '../../../src/protocols/mcp/served-tool.ts';

it('cuts a long line between characters', () => {
  const start = 'a'.repeat(PAGE_SIZE - 1);
  expect(pageOf(`${start}🐹b`)).toBe(`${start}\n[page 1 of 2; go on with page=2]`);
  expect(pageOf(`${start}🐹b`, 2)).toBe('🐹b');
});
