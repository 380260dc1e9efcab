/**
 * A conversation that release 0.1.0 stored goes on with every provider. It holds signed thinking
 * and parallel calls by Claude, encrypted reasoning by GPT (both through the mock of OpenRouter),
 * a local model's cut-off call, and a call id that made Claude refuse that release's last turn.
 */

import { join } from 'node:path';
import { expect, it } from 'vitest';
import { read } from '../../support/agent.ts';
import { MOCK_NAMES } from '../../support/providers/index.ts';
import { unpackState } from '../../support/release-state.ts';
import { agentOn, lastSent } from './harness.ts';

const unpack = () => unpackState(join(import.meta.dirname, 'stored-by-0.1.0.json.br'));

it.each(MOCK_NAMES)('goes on at %s', async (name) => {
  const { turn, mock, resume } = await agentOn(name, { stored: unpack() });
  await turn('What does it say now?', read('a.txt'));
  await resume();
  await turn('Thank you.');

  const results = ['apples', 'bananas', 'a.txt', 'cherries', 'apricots', 'cut off', 'apricots'];
  expect(lastSent(mock, 'result')).toEqual(results.map((text) => expect.stringContaining(text)));
  expect(lastSent(mock, 'text').join()).toMatch(/I will read both.*That has cherries.*Once more/s);
});

it.each([
  ['~anthropic/claude-sonnet-latest', 'signature', 3],
  ['~openai/gpt-latest', 'data', 2],
])(
  'gives %s its own reasoning back, with the settings of that release',
  async (model, field, count) => {
    const settings = { provider: undefined, model };
    const { turn, mock } = await agentOn('openrouter', { stored: unpack(), settings });
    await turn('Go on.');
    const details = mock.requests[0].messages.flatMap(
      (message: any) => message.reasoning_details ?? [],
    );
    expect(details.filter((block: any) => block[field])).toHaveLength(count);
  },
);
