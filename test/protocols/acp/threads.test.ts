import fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { OPENROUTER_URL } from '../../../src/config/providers.ts';
import { ISSUED_KEY, startKeyIssuer } from '../../auth/key-issuer.ts';
import { call, patch, read } from '../../support/agent.ts';
import { makeRepo, readText, snapshot } from '../../support/folders.ts';
import { connect, threadIn } from './editor.ts';

const failure = (code: number, cause: RegExp) => ({ code, message: expect.stringMatching(cause) });

describe('a stored conversation', () => {
  it('is listed, replayed and taken up with its draft', async () => {
    const script = [
      read('gone'),
      { text: 'Editing.', ...patch('a.txt', 'one', 'two') },
      'Done.',
      'Yes.',
    ];
    const { thread, agent, root, load, model } = await threadIn({ 'a.txt': 'one' }, script);
    const { sessionId } = thread;
    const image = { type: 'image' as const, mimeType: 'image/png', data: 'iVBORw0KGgo=' };
    const resource = { uri: 'zed:///selection', text: 'attached words' };
    await thread.send([{ type: 'text', text: 'edit' }, { type: 'resource', resource }, image]);
    await agent.request('session/close', { sessionId });
    await expect(thread.send('hello')).rejects.toMatchObject({ code: -32002 });

    const { sessions } = await agent.request('session/list', { cwd: root });
    expect(sessions).toMatchObject([{ sessionId, cwd: root, title: 'edit zed:///selection' }]);
    const loaded = await load(root, sessionId);
    expect(loaded.updates('user_message_chunk').map(({ content }) => content)).toEqual([
      { type: 'text', text: 'edit zed:///selection' },
      image,
    ]);
    expect(loaded.said()).toMatch(
      /^Editing\.\n\nDone\.[\s\S]*1 pending change[\s\S]*not in your files/,
    );
    expect(loaded.cards()).toMatchObject([
      { title: 'Read gone', status: 'failed' },
      { title: 'Edit a.txt (in the draft)', status: 'completed' },
      { content: [{ type: 'diff', oldText: 'one', newText: 'two' }] },
    ]);

    await loaded.send('remember?');
    expect(JSON.stringify(model.requests.at(-1))).toContain('attached words');
    await loaded.send('/apply');
    expect(readText(root, 'a.txt')).toBe('two');
  });

  it('is resumed without a replay, and reported if damaged', async () => {
    const { thread, agent, root, load, home } = await threadIn({}, ['Hello.']);
    const { sessionId } = thread;
    await thread.send('hi');
    await agent.request('session/close', { sessionId });
    await agent.request('session/resume', { sessionId, cwd: root });
    expect([thread.said(), thread.textOf('user_message_chunk')]).toEqual(['Hello.', '']);
    await agent.request('session/close', { sessionId });

    const file = Object.keys(snapshot(home)).find((path) => path.endsWith(`${sessionId}.jsonl`));
    fs.appendFileSync(join(home, file as string), 'junk\n');
    await expect(load(root, sessionId)).rejects.toMatchObject(failure(-32603, /damaged/));
    const listed = async () => (await agent.request('session/list', { cwd: root })).sessions[0];
    expect((await listed())?.title).toBe('hi');
    fs.appendFileSync(join(home, file as string), 'more junk\n');
    expect((await listed())?.title).toContain('cannot be read');
  });
});

it('answers a wrong folder, id or mode with an error, and goes on', async () => {
  const { thread, agent, root, open, load } = await threadIn({ 'a.txt': '' }, ['Fine.']);
  const { sessionId } = thread;
  const cases = [
    [() => open('src'), failure(-32602, /absolute/)],
    [() => open(join(root, 'a.txt')), failure(-32602, /no folder/)],
    [() => open(homedir()), failure(-32602, /whole home folder/)],
    [
      () => open(makeRepo({ '.hamster/config.json': '{' })),
      { message: expect.stringContaining('config.json') },
    ],
    [() => load(root, '../current'), { code: -32002 }],
    [() => load(makeRepo(), sessionId), { code: -32002 }],
    [() => agent.request('session/list', { cursor: 'x' }), failure(-32602, /cursor/)],
    [
      () => agent.request('session/set_mode', { sessionId, modeId: 'yolo' }),
      failure(-32602, /draft, ask/),
    ],
    [() => agent.request('authenticate', { methodId: 'magic' }), failure(-32602, /browser/)],
  ] as const;
  for (const [request, error] of cases) await expect(request()).rejects.toMatchObject(error);
  expect((await thread.send('hi')).said()).toBe('Fine.');
});

it("uses the editor's MCP servers, with their variables, after a question", async () => {
  const { open, questions } = await connect([call('mcp__all__get-env', {}), 'Done.']);
  const program = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const env = [{ name: 'GREETING', value: 'from the editor' }];
  const server = { name: 'all', command: process.execPath, args: [program], env };
  const turn = await (await open(makeRepo(), [server])).send('look');

  expect(JSON.stringify(questions)).toContain('cannot be undone');
  expect(turn.cards().at(-1).content[0].content.text).toContain('from the editor');
});

describe('with no key', () => {
  it('asks for authentication until there is one', async () => {
    const options = {
      settings: { baseUrl: OPENROUTER_URL },
      capabilities: { auth: { terminal: true } },
    };
    const { agent, greeting, open } = await connect([], options);
    const root = makeRepo();
    const useStored = () => agent.request('authenticate', { methodId: 'stored-key' });
    expect(greeting.authMethods?.[0]).toMatchObject({ type: 'terminal', args: ['--set-key'] });
    await expect(open(root)).rejects.toMatchObject(failure(-32000, /hamster set-key/));
    await expect(useStored()).rejects.toMatchObject({ code: -32000 });

    vi.stubEnv('OPENROUTER_API_KEY', 'sk-or-test');
    onTestFinished(() => void vi.unstubAllEnvs());
    await useStored();
    expect((await open(root)).modes?.currentModeId).toBe('draft');
  });

  it('gets one through the browser', async () => {
    const settings = { baseUrl: await startKeyIssuer() };
    const { agent, greeting, log, home } = await connect([], { settings });
    expect(greeting.authMethods?.map(({ id }) => id)).toEqual(['browser', 'stored-key']);
    const signedIn = agent.request('authenticate', { methodId: 'browser' });
    await vi.waitFor(() => expect(log).toHaveLength(1), 30_000);
    await fetch(log[0]?.split('\n').at(-1) as string);
    await signedIn;
    expect(Object.values(snapshot(home)).join()).toContain(ISSUED_KEY);
    expect(log.join()).not.toContain(ISSUED_KEY);
  });
});
