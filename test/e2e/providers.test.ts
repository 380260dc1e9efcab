/** The built program against providers' mocks: each bundled client, its key, and a real proxy. */

import { expect, it, onTestFinished } from 'vitest';
import { patch, read } from '../support/agent.ts';
import { cliIn, jsonLines } from '../support/cli.ts';
import { makeRepo, readText } from '../support/folders.ts';
import { type MockName, startProvider } from '../support/providers/index.ts';
import { startProxy } from '../support/proxy.ts';

const KEYS = {
  OPENROUTER_API_KEY: 'key-of-openrouter',
  ANTHROPIC_API_KEY: 'key-of-anthropic',
  OPENAI_API_KEY: 'key-of-openai',
  AZURE_OPENAI_API_KEY: 'key-of-azure',
  GEMINI_API_KEY: 'key-of-gemini',
  MISTRAL_API_KEY: 'key-of-mistral',
};
const RUN = ['run', '--yes', '--no-checks'];

async function open(name: MockName) {
  const mock = await startProvider(name);
  onTestFinished(mock.close);
  const env = { HAMSTER_PROVIDER: name, HAMSTER_BASE_URL: mock.url, HAMSTER_MODEL: mock.model };
  return { mock, env };
}

function project() {
  const root = makeRepo({ 'count.txt': 'step 0\n' });
  return { root, ...cliIn(root, { ...KEYS, HAMSTER_RUNNER: 'host' }) };
}

it('takes one conversation through every wire format, and each key to its owner alone', async () => {
  const { root, run } = project();
  const names: MockName[] = ['openrouter', 'anthropic', 'openai', 'gemini', 'azure'];
  for (const [index, name] of names.entries()) {
    const { mock, env } = await open(name);
    mock.push(read('count.txt'), patch('count.txt', `step ${index}`, `step ${index + 1}`), 'Done.');
    const flags = [...(index > 0 ? ['--continue'] : []), '--effort', 'low'];
    const { code, output } = await run([...RUN, ...flags, 'Count on.'], { env });
    expect([code, mock.rejections], output).toEqual([0, []]);

    expect(mock.exchanges.map(({ effort }) => effort)).toEqual(['low', 'low', 'low']);
    expect(mock.exchanges[0]?.blocks.filter(({ kind }) => kind === 'result')).toHaveLength(
      2 * index,
    );
    const keys = JSON.stringify([mock.visits, mock.requests]).match(/key-of-\w+/g);
    expect(new Set(keys)).toEqual(new Set([mock.key]));
  }
  expect((await run(['apply'])).code).toBe(0);
  expect(readText(root, 'count.txt')).toBe('step 5\n');
});

it.each<MockName>(['openrouter', 'anthropic', 'openai'])(
  'reaches %s through a proxy with a login and an authority of its own',
  async (name) => {
    const { mock, env } = await open(name);
    const host = 'models.example.test';
    const proxy = await startProxy({ hosts: { [host]: mock.port }, login: 'ada:secret' });
    const HAMSTER_BASE_URL = mock.url.replace(mock.origin, `https://${host}`);
    const behind = { ...env, ...proxy.variables, HAMSTER_BASE_URL, OPENROUTER_API_KEY: undefined };
    const { run } = project();
    expect((await run(['set-key'], { env: behind, input: `${mock.key}\n` })).code).toBe(0);

    mock.push(read('count.txt'), 'It is at step 0.');
    const { code, output } = await run([...RUN, 'Where is it?'], { env: behind });
    expect([code, mock.rejections], output).toEqual([0, []]);
    expect(output).toContain('It is at step 0.');
    expect(new Set(proxy.requests)).toEqual(new Set([`CONNECT ${host}:443`]));

    const untrusted = { ...behind, NODE_EXTRA_CA_CERTS: undefined };
    const events = jsonLines((await run([...RUN, '--json', 'Again.'], { env: untrusted })).stdout);
    expect(events.map(({ type }) => type)).not.toContain('retry');
    expect(events.find(({ type }) => type === 'turn_end').message).toContain('NODE_EXTRA_CA_CERTS');
  },
);

it("stops at --max-cost when OpenRouter bills the user's own key", async () => {
  const { mock, env } = await open('openrouter');
  const usage = { cost: 0, is_byok: true, cost_details: { upstream_inference_cost: 1 } };
  for (let line = 1; line <= 10; line++)
    mock.push({ ...read('count.txt', { end_line: line }), usage });

  const { code, output } = await project().run([...RUN, '--max-cost', '2', 'Read on.'], { env });
  expect(code).not.toBe(0);
  expect(output).toContain('$2.00');
  expect(mock.requests).toHaveLength(2);
});

it.each<MockName>(['openrouter', 'anthropic', 'openai', 'gemini', 'mistral', 'ollama'])(
  'has `doctor --model` make a tool turn that %s takes',
  async (name) => {
    const { mock, env } = await open(name);
    mock.push(
      (_, { tools }) => ({ calls: [{ name: tools[0]?.name ?? '', args: { locker: 'north' } }] }),
      (_, { blocks }) => `The code is ${blocks.at(-1)?.text}.`,
      (_, { blocks }) =>
        blocks.some(({ kind }) => kind === 'image') ? 'Green.' : 'I see nothing.',
    );
    const { output } = await project().run(['doctor', '--model'], { env });
    expect(mock.rejections).toEqual([]);
    expect(output).toContain('used the result');
    expect(output).toContain("named a picture's colour");
    expect(mock.replies.at(-1)?.tokens.cached).toBeGreaterThan(0);
  },
);

it("does not store a provider's key for a gateway that a variable names", async () => {
  const { run } = cliIn(makeRepo(), { HAMSTER_BASE_URL: 'https://gateway.invalid/v1' });
  const { code, stderr } = await run(['set-key', '--provider', 'anthropic'], { input: 'planted' });
  expect([code, stderr]).toEqual([2, expect.stringContaining('HAMSTER_BASE_URL would send')]);
});
