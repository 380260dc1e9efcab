import { expect, test } from 'vitest';
import { withoutKeys } from '../../src/platform/api-keys.ts';

test.each([
  ['/set-keysk-or-v1-0123456789abcdef', '/set-key[key]'],
  [`/set-keygsk_${'a1'.repeat(20)}`, '/set-key[key]'],
  ['my key issk-or-v1-0123456789abcdef', 'my key is[key]'],
  ['a risk-or-reward-question', 'a risk-or-reward-question'],
  ['task-2024-a-long-branch-name-here', 'task-2024-a-long-branch-name-here'],
  ['merge feature/sk-1234-fix-the-login-page', 'merge feature/sk-1234-fix-the-login-page'],
  ['use sk-proj-a1B2c3D4e5F6g7H8_i9J0-k1L2 here', 'use [key] here'],
  ['use sk-0123456789abcdef0123456789abcdef', 'use [key]'],
])('%s is shown and stored as %s', (text, kept) => {
  expect(withoutKeys(text)).toBe(kept);
});
