/** The whole loop against a real llama.cpp server. `llama/serve.sh` starts one. */

import { describe, expect, it, onTestFinished } from 'vitest';
import { read } from '../support/agent.ts';
import { cliIn, jsonLines, modelEnv } from '../support/cli.ts';
import { makeRepo, numberedLines, snapshot } from '../support/folders.ts';
import { has } from '../support/needs.ts';
import { type Step, startScriptedModel } from '../support/scripted-model.ts';

const url = process.env.HAMSTER_TEST_LLAMA_URL;
const hasServer = has('llama', Boolean(url), 'HAMSTER_TEST_LLAMA_URL is not set');

/** The model is too small to be right, so any ending will do but a failure of Hamster's. */
const SURVIVED = expect.stringMatching(/^(done|planned|stuck|step-limit)$/);

async function openProject({ maxOutputTokens = 100, files = {}, wireFormat = 'auto' } = {}) {
  const root = makeRepo({ 'notes.txt': 'Buy milk.\n', 'long.txt': numberedLines(1500), ...files });
  const untouched = snapshot(root);
  const cli = cliIn(root, { HAMSTER_BASE_URL: url });
  await cli.run(['config', 'set', 'maxOutputTokens', String(maxOutputTokens)]);
  await cli.run(['config', 'set', 'request.firstByteTimeout', '900']);
  const useFormat = async (name: string) =>
    expect((await cli.run(['config', 'set', 'wireFormat', name])).code).toBe(0);
  await useFormat(wireFormat);

  async function run(task: string, ...flags: string[]) {
    const args = ['run', '--json', '--no-checks', '--max-steps=4', ...flags];
    const events = jsonLines((await cli.run(args, { input: task })).stdout);
    const all = (type: string) => events.filter((event) => event.type === type);
    const notices = all('notice').map(({ text }) => text);
    const [end] = all('turn_end');
    const calls = all('tool_end').map(({ name, subject, outcome }) => [name, subject, outcome]);
    console.info(JSON.stringify({ task: task.slice(0, 40), calls, notices, end }));
    expect(snapshot(root)).toEqual(untouched);
    return { all, end, notices: notices.join('\n') };
  }

  /** Gives the conversation a past that this model could not have made. */
  async function playTurn(steps: Step[]) {
    const model = await startScriptedModel([...steps, 'I have read it.']);
    onTestFinished(model.close);
    expect((await cli.run(['run', 'Look around.'], { env: modelEnv(model) })).code).toBe(0);
  }
  return { run, playTurn, useFormat };
}

const FORMATS = ['chat', 'responses', 'messages'];

describe.skipIf(!hasServer).each(FORMATS)(
  'a real model by %s',
  { timeout: 1_800_000 },
  (wireFormat) => {
    it('streams its calls, gets their results, and reuses its cache', async () => {
      const { all, end } = await (await openProject({ wireFormat })).run('Run ls -l.');
      expect(all('retry')).toEqual([]);
      expect(end.reason).toEqual(SURVIVED);
      expect(all('tool_end').length).toBeGreaterThan(0);
      const [first, second] = all('usage').map(({ usage }) => usage);
      expect(second.cachedTokens).toBeGreaterThan(first.promptTokens * 0.9);
    });

    it('never has a call run that its output limit cut off', async () => {
      const { all, end } = await (await openProject({ maxOutputTokens: 24, wireFormat })).run(
        'Run ls -l.',
      );
      expect(end.reason).toEqual(SURVIVED);
      expect(all('tool_end')[0].outcome).toContain('cut off');
    });
  },
);

describe.skipIf(!hasServer)('a real model of 4,096 tokens', { timeout: 1_800_000 }, () => {
  it('takes one conversation through each wire format', async () => {
    const { run, useFormat } = await openProject();
    for (const [index, name] of FORMATS.entries()) {
      await useFormat(name);
      const { all, end } = await run('Run ls -l.', ...(index > 0 ? ['--continue'] : []));
      expect([end.reason, all('retry')]).toEqual([SURVIVED, []]);
    }
  });

  it('is given a part of a result that would not fit', async () => {
    const files = Object.fromEntries([...Array(300).keys()].map((n) => [`page-${n}.txt`, '']));
    const { end, notices } = await (await openProject({ files })).run('Run ls -l.');
    expect(end.reason).toEqual(SURVIVED);
    expect(notices).toContain('Shortened tool output');
  });

  it('goes on with a conversation that overflows it', async () => {
    const { run, playTurn } = await openProject();
    const remark = (n: number) => `Part ${n} holds numbered lines and nothing else. `.repeat(30);
    const parts = [...Array(14).keys()].map((n) => ({
      ...read('long.txt', { start_line: n * 100 + 1, end_line: n * 100 + 100 }),
      text: remark(n),
    }));
    await playTurn(parts);

    const { end, notices } = await run('Say what you have read.', '--continue');
    expect(end.reason).toEqual(SURVIVED);
    expect(notices).toMatch(/(Summarised|Trimmed) earlier messages/);
    expect(notices).not.toContain('is too long');
  });

  it('has a task that cannot fit explained, and takes the next', async () => {
    const { run } = await openProject();
    const { end } = await run(numberedLines(3000));
    expect(end.message).toContain('no room to work in a context of 4,096 tokens');
    expect((await run('Run ls -l.', '--continue')).end.reason).toEqual(SURVIVED);
  });
});
