import { expect, it } from 'vitest';
import { dialogueOf } from '../../src/ui/prompts/dialogue.tsx';
import { PromptStack } from '../../src/ui/prompts/prompts.ts';

it.each([
  ['has just asked for it', 100, '', false],
  ['has been waiting for work to end', 60_000, '', true],
  ['is writing a message', 100, 'and then', true],
])('guards a list or not, for a user who %s', (_, idleMs, text, isGuarded) => {
  const prompts = new PromptStack(() => {});
  const dialogue = dialogueOf({
    prompts,
    composer: { editor: { text } },
    queue: { signal: new AbortController().signal },
    idleMs: () => idleMs,
    alert() {},
  } as any);
  void dialogue.choose('Push it?', [{ label: 'Yes', value: true }]);
  expect(prompts.stack[0]?.guard !== undefined).toBe(isGuarded);
});
