import { onTestFinished } from 'vitest';
import type { EarlierChoices } from '../../../src/operations/pick.ts';
import { ReviewController, type ReviewResult } from '../../../src/ui/review/review.tsx';
import { type Key, keyOf } from '../../../src/ui/terminal/terminal.ts';
import type { TestHost } from '../../commands/slash/host.ts';

const NAMED = /^(enter|escape|up|down|left|right|pageup|pagedown|home|end|backspace|ctrl\+.)$/;

/** The review of a real draft, without a terminal. */
export async function reviewOf(
  host: TestHost,
  size = { rows: 30, columns: 80 },
  pick?: EarlierChoices,
) {
  const result = { isDone: false, send: undefined as string | undefined, stray: '' };
  let clock = 0;
  let closing: ReviewResult | undefined;
  const controller = new ReviewController(host, {
    size: () => size,
    onChange() {},
    onStrayInput: (text) => {
      result.stray += text;
    },
  });
  onTestFinished(async () => void (await controller.close()));
  await controller.open(pick);

  async function pressKey(key: Key) {
    clock += 1000;
    await controller.press(key, clock);
    if (!controller.ended.aborted || closing) return;
    closing = await controller.close();
    result.isDone = true;
    result.send = closing.next?.kind === 'message' ? closing.next.text : undefined;
  }

  return Object.assign(result, {
    controller,
    closing: () => closing,
    screen: () => controller.draw().lines.join('\n'),
    paste: (text: string) => pressKey({ name: 'paste', text }),
    /** Each is the name of a key, or text to type. */
    async press(...keys: string[]) {
      for (const key of keys) {
        if (NAMED.test(key)) await pressKey({ name: key, text: '' });
        else for (const character of key) await pressKey(keyOf(character));
      }
    },
  });
}
