import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connectModel } from '../../src/agent/connect.ts';
import { LiveSession } from '../../src/agent/live-session.ts';
import { findApiKey } from '../../src/auth/api-key.ts';
import { loadSettings } from '../../src/config/load-settings.ts';
import { saveUserSetting } from '../../src/config/save-settings.ts';
import { openDraft } from '../../src/library/index.ts';
import { checkKey } from '../../src/operations/doctor/diagnose.ts';
import { tryModel } from '../../src/operations/doctor/try-model.ts';
import { guideToKey } from '../../src/operations/first-run.ts';
import { setKey } from '../../src/operations/keys.ts';
import { describeError } from '../../src/platform/errors.ts';
import { connectShipAgents } from '../../src/workflows/ship/agents.ts';
import { openSetup } from '../../src/workspace/setup.ts';
import { filesIn, makeContext } from '../auth/account-support.ts';
import { agentIn, call, shell } from '../support/agent.ts';
import { makeFolder } from '../support/folders.ts';
import { type MockName, type MockOptions, startProvider } from '../support/providers/index.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { hostIn } from './slash/host.ts';

const signal = new AbortController().signal;

async function mock(name: MockName, options: MockOptions = {}) {
  const started = await startProvider(name, [], { otherwise: 'Done.', ...options });
  onTestFinished(started.close);
  return started;
}

function setVariables(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A new user, for whom each of `mocks` stands in for its provider. */
function newUser(mocks: { name: string; url: string }[], variables: Record<string, string> = {}) {
  const { folders, home } = makeContext();
  saveUserSetting(
    folders,
    'providerUrls',
    Object.fromEntries(mocks.map((it) => [it.name, it.url])),
  );
  return makeContext(variables, home);
}

function userWho(...answers: string[]) {
  const screen: string[] = [];
  return {
    screen,
    signal,
    say: (text: string) => void screen.push(text),
    ask: async () => answers.shift(),
    async choose<T>(_: string, options: { label: string; value: T }[]) {
      const wanted = answers.shift();
      screen.push(...options.map(({ label }) => label));
      return options.find(({ label }) => wanted && label.includes(wanted))?.value;
    },
  };
}

describe('the first run', () => {
  async function withMuchAtHand() {
    const [anthropic, ollama, gone] = [
      await mock('anthropic'),
      await mock('ollama'),
      await mock('vllm'),
    ];
    const site = await startScriptedModel([], { documents: { '/v1/models': '<html>' } });
    onTestFinished(site.close);
    await gone.close();
    const variables = {
      ANTHROPIC_API_KEY: 'key-of-anthropic',
      GEMINI_API_KEY: 'key-of-gemini',
      OPENAI_API_KEY: 'not a key',
      HAMSTER_LOCAL_SERVERS: [ollama.url, gone.url, site.url].join(),
    };
    return { anthropic, ollama, context: newUser([anthropic, ollama], variables) };
  }

  test('offers what it notices, and sends and saves nothing without a yes', async () => {
    const { anthropic, ollama, context } = await withMuchAtHand();
    const [user, before] = [userWho(), filesIn(context.home)];
    expect(await guideToKey(context, user)).toBe(false);
    expect(user.screen.slice(0, 4)).toEqual([
      'Use Anthropic, with the key in ANTHROPIC_API_KEY',
      'Use Gemini, with the key in GEMINI_API_KEY',
      `Use Ollama, which answers at ${ollama.url}`,
      'Paste an API key from OpenRouter',
    ]);
    expect(anthropic.visits).toEqual([]);
    expect(JSON.stringify(ollama.visits)).not.toContain('key-of');
    expect(filesIn(context.home)).toEqual(before);
  });

  test('saves the provider that was picked, and not its key', async () => {
    const { anthropic, context } = await withMuchAtHand();
    expect(await guideToKey(context, userWho('Anthropic'))).toBe(true);
    const later = makeContext(context.env, context.home);
    expect(later.settings).toMatchObject({ provider: 'anthropic', baseUrl: anthropic.url });
    expect(await findApiKey(later)).toMatchObject({ key: anthropic.key });
    expect(filesIn(context.home).join()).not.toContain(anthropic.key);
  });

  test('saves a local server with its model', async () => {
    const { ollama, context } = await withMuchAtHand();
    expect(await guideToKey(context, userWho('Ollama', 'gpt-oss'))).toBe(true);
    const chosen = { provider: 'ollama', baseUrl: ollama.url, model: 'gpt-oss:20b' };
    expect(makeContext({}, context.home).settings).toMatchObject(chosen);
  });

  test('asks for the address and the deployment at Azure', async () => {
    const azure = await mock('azure');
    const context = makeContext({ AZURE_OPENAI_API_KEY: 'key-of-azure' });
    expect(await guideToKey(context, userWho('Azure', azure.url, 'ours'))).toBe(true);
    const chosen = { provider: 'azure', baseUrl: azure.url, model: 'ours' };
    expect(makeContext({}, context.home).settings).toMatchObject(chosen);
  });

  test('with nobody to ask, the error and the doctor say how to choose', async () => {
    const { anthropic, ollama, context } = await withMuchAtHand();
    setVariables(context.env);
    const model = await connectModel(context);
    const request = {
      system: '',
      messages: [],
      tools: [],
      conversationId: 'a',
      signal,
      onEvent() {},
    };
    for (const text of [
      await model.complete(request).catch(describeError),
      (await checkKey(context)).fix,
    ]) {
      expect(text).toMatch(/ANTHROPIC_API_KEY is set.*--provider anthropic/);
      expect(text).toContain(`Ollama answers at ${ollama.url}`);
      expect(text).not.toContain('key-of');
    }
    expect(anthropic.visits).toEqual([]);
  });

  test("a key that is plainly another provider's is neither sent nor stored", async () => {
    const context = makeContext();
    const refused = setKey(
      context,
      { ...userWho(), signal: AbortSignal.abort() },
      'sk-ant-api03-a',
    );
    await expect(refused).rejects.toThrow('not sent to OpenRouter');
    expect(filesIn(context.home)).toEqual([]);
  });
});

test.each(['anthropic', 'openai', 'gemini'] as const)(
  'set-key checks a key at %s',
  async (name) => {
    const context = newUser([await mock(name)], { HAMSTER_PROVIDER: name });
    const user = userWho();
    await expect(setKey(context, user, 'wrong')).rejects.toThrow('rejected that key');
    await setKey(context, user, `key-of-${name}`);
    expect(user.screen[0]).toBe('The key works. It is stored.');
    expect(await findApiKey(context)).toMatchObject({ key: `key-of-${name}` });
    expect(await findApiKey(makeContext({}, context.home))).toBeUndefined();
  },
);

describe('in a conversation', () => {
  async function onOpenRouter() {
    const mocks = [
      await mock('openrouter'),
      await mock('anthropic'),
      await mock('openai'),
    ] as const;
    const [openrouter, anthropic, openai] = mocks;
    const providerUrls = Object.fromEntries(mocks.map(({ name, url }) => [name, url]));
    setVariables({
      OPENROUTER_API_KEY: 'key-of-openrouter',
      ANTHROPIC_API_KEY: 'key-of-anthropic',
      OPENAI_API_KEY: 'key-of-openai',
    });
    const flags = { provider: 'openrouter', model: openrouter.model, providerUrls };
    const host = await hostIn(makeFolder(), flags);
    const { folders, project } = host.setup;
    saveUserSetting(folders, 'providerUrls', providerUrls);
    const talk = (text: string) => host.session.send({ text }, signal);
    const saved = () => loadSettings({ projectRoot: project.root, folders }).settings;
    return { host, talk, saved, flags, mocks, openrouter, anthropic, openai };
  }

  test('/model switches provider, and each sees the history and only its own key', async () => {
    const { host, talk, saved, mocks, anthropic, openai } = await onOpenRouter();
    await talk('first words');
    expect(await host.run(`/model --provider anthropic ${anthropic.model}`)).toContain('is saved');
    await talk('second words');
    host.answers.push('OpenAI', openai.model);
    await host.run('/model --provider');
    expect(host.asked.at(-1)?.labels[0]).toContain('gpt-5.6-terra');
    expect(host.asked.at(-1)?.labels.join()).not.toMatch(/embedding|whisper/);
    expect(await talk('third words')).toMatchObject({ reason: 'done' });

    expect(JSON.stringify(openai.requests)).toMatch(/first words.*second words.*third words/);
    for (const { name, visits, rejections, requests } of mocks) {
      expect(new Set(JSON.stringify(visits).match(/key-of-\w+/g))).toEqual(
        new Set([`key-of-${name}`]),
      );
      expect([requests.length, rejections]).toEqual([1, []]);
    }
    expect(saved()).toMatchObject({ provider: 'openai', model: openai.model, baseUrl: openai.url });
  });

  test("an id that starts with a provider's name, or a switch that fails, changes no provider", async () => {
    const { host, talk, openrouter, anthropic } = await onOpenRouter();
    const id = openrouter.models.find((it) => /^~?anthropic\//.test(it.id))?.id;
    expect(await host.run(`/model ${id}`)).toContain(`now ${id}.`);
    expect(await host.run('/model --provider antropic')).toContain('takes one of openrouter,');
    expect(await host.run('/model --provider azure')).toContain('has no address');
    expect(await host.run('/model --provider groq')).toMatch(/no Groq key.*GROQ_API_KEY/s);
    expect(await host.run('/model --provider anthropic nonesuch')).toContain('No model');
    await talk('hello');
    expect([openrouter.requests.length, anthropic.requests.length]).toEqual([1, 0]);
  });

  test('a switch is not saved where a later start would send it to another endpoint', async () => {
    const { host, saved, openrouter, anthropic } = await onOpenRouter();
    setVariables({ HAMSTER_BASE_URL: openrouter.url });
    const said = await host.run(`/model --provider anthropic ${anthropic.model}`);
    expect(said).toContain('holds until you leave');
    expect([saved().provider, saved().model]).toEqual([undefined, undefined]);
  });

  test('a switch outlasts a reload, though the flags name the first provider', async () => {
    const { host, flags, anthropic } = await onOpenRouter();
    const { project, folders } = host.setup;
    const open = () =>
      openSetup({ cwd: project.root, flags, env: { HAMSTER_HOME: folders.config } });
    const source = { openSetup: open, connect: connectModel };
    const live = new LiveSession(await open(), {}, source, host.frontEnd);
    onTestFinished(() => live.close());
    await host.session.close();
    host.session = live.current;
    await host.run(`/model --provider anthropic ${anthropic.model}`);
    await live.reload();
    await live.current.send({ text: 'hello' }, signal);
    expect(anthropic.requests).toHaveLength(1);
  });

  test("/effort reaches the next request, a child's too, and is saved", async () => {
    const { host, talk, saved, openrouter } = await onOpenRouter();
    await host.run('/effort HIGH');
    expect(await host.run('/effort extreme')).toContain('default, none, minimal');
    await talk('one');
    await host.run('/ask what is here?');
    expect(saved().effort).toBe('high');
    await host.run('/effort default');
    await talk('two');
    expect(openrouter.exchanges.map(({ effort }) => effort)).toEqual(['high', 'high', undefined]);
    expect(saved().effort).toBeUndefined();
  });
});

test("the library's settings choose the provider and the effort, and an estimate is marked", async () => {
  const anthropic = await mock('anthropic');
  setVariables({ ANTHROPIC_API_KEY: 'key-of-anthropic', HAMSTER_HOME: makeFolder() });
  const settings = { provider: 'anthropic', baseUrl: anthropic.url, effort: 'low', runner: 'host' };
  const draft = await openDraft({ cwd: makeFolder(), settings, onNotice() {} });
  onTestFinished(() => draft.close());
  expect(await draft.run('hello')).toMatchObject({ reason: 'done', isEstimate: true });
  expect(anthropic.exchanges.map(({ effort }) => effort)).toEqual(['low']);
});

test("a ship's workers reason at the effort that is set", async () => {
  const anthropic = await mock('anthropic');
  setVariables({ ANTHROPIC_API_KEY: 'key-of-anthropic' });
  const flags = {
    provider: 'anthropic',
    baseUrl: anthropic.url,
    model: anthropic.model,
    effort: 'low',
  };
  const { setup, session, frontEnd } = await hostIn(makeFolder(), flags);
  const post = { role: 'worker', name: 'T1', briefing: '', setup, frontEnd };
  const worker = (await connectShipAgents(setup)).startWorker({
    ...post,
    draft: session.workspace.draft.fork(),
  });
  onTestFinished(() => worker.close());
  await worker.work({ kind: 'build', text: 'Build it.' }, signal);
  expect(anthropic.exchanges.map(({ effort }) => effort)).toEqual(['low']);
});

test('a ship with a cost limit and no price is refused before any work', async () => {
  const openai = await mock('openai', {
    models: [{ id: 'unpriced', context: 99_000, output: 9000 }],
  });
  setVariables({ OPENAI_API_KEY: 'key-of-openai' });
  const flags = { provider: 'openai', baseUrl: openai.url, model: 'unpriced', maxCost: 1 };
  const { setup } = await hostIn(makeFolder(), flags);
  await expect(connectShipAgents(setup)).rejects.toThrow('price of unpriced is not known');
  expect(openai.requests).toEqual([]);
});

test("commands get no provider's key, and passEnv opens only one that is not in use", async () => {
  const secrets = {
    MISTRAL_API_KEY: 'mQ7xT2vLp9Rk4ZcW8bNd3HfY6sJg1AeU',
    GROQ_API_KEY: 'in-use-5Kd82mZq01Lx',
    LM_API_TOKEN: 'asked-9Jw37nPq55Rt',
  };
  setVariables(secrets);
  const root = makeFolder({ 'notes.txt': `The value is ${secrets.MISTRAL_API_KEY}\n` });
  const agent = await agentIn(root, { settings: { passEnv: ['GROQ_API_KEY', 'LM_API_TOKEN'] } });
  agent.session.choose({ provider: 'groq' });
  const line = Object.keys(secrets).map((name) => `test -z "$${name}" || echo has ${name}`);
  await agent.use(shell(`${line.join('; ')}; cat notes.txt`));
  const result = agent.model.requests.at(-1)?.messages.at(-1).content;
  expect(JSON.stringify(result).match(/has \w+/g)).toEqual(['has LM_API_TOKEN']);
  expect(JSON.stringify(result)).toContain('[masked MISTRAL_API_KEY]');
  expect(JSON.stringify(agent.model.requests)).not.toContain(secrets.MISTRAL_API_KEY);
});

describe('doctor --model', () => {
  const callTool = call('read_code', { locker: 'north' });
  const tellCode = (_: unknown, { blocks }: any) => `It is ${blocks.at(-1).text}.`;

  async function examine(name: MockName, script: any[], options: MockOptions = {}) {
    const provider = await mock(name, options);
    provider.push(...script);
    setVariables({
      ANTHROPIC_API_KEY: 'key-of-anthropic',
      OPENROUTER_API_KEY: 'key-of-openrouter',
    });
    const named = options.models ? { HAMSTER_MODEL: provider.model } : {};
    const context = newUser([provider], { HAMSTER_PROVIDER: name, ...named });
    const findings = await tryModel(context, { signal, onProgress() {} });
    return Object.fromEntries(findings.map((it) => [it.name, `${it.status}: ${it.detail}`]));
  }

  test.each([
    ['anthropic', /^ok: ~\$.*estimated/],
    ['openrouter', /^ok: \$.*as the endpoint reports/],
    ['ollama', /^ok: free/],
  ] as const)('finds that all works at %s', async (name, cost) => {
    const ok = expect.stringMatching(/^ok/);
    expect(await examine(name, [callTool, tellCode, 'Green.'])).toEqual({
      ...{ model: ok, tools: ok, images: ok, caching: ok },
      cost: expect.stringMatching(cost),
    });
  });

  test('tells of a model that calls no tool and takes no image', async () => {
    const found = await examine('ollama', ['I cannot.', 'Green.'], {
      model: { seesImages: false },
    });
    expect(found.tools).toBe('failed: It called no tool.');
    expect(found.images).toMatch(/^unavailable/);
  });

  test('does not take a wrong answer for a success', async () => {
    const found = await examine('ollama', [callTool, 'It is 12.', 'Red.']);
    expect([found.tools, found.images]).toEqual(Array(2).fill(expect.stringMatching(/^warning/)));
  });

  test('warns that a cost limit cannot hold for a model with no price', async () => {
    const models = [{ id: 'claude-unpriced', context: 200_000, output: 9000, seesImages: true }];
    const found = await examine('anthropic', [callTool, tellCode, 'Green.'], { models });
    expect(found.cost).toMatch(/^warning: It is not known/);
  });

  test('reports a wrong key, and nothing that it could not try', async () => {
    const found = await examine('anthropic', [], { key: 'another' });
    expect(found).toEqual({ model: expect.stringMatching(/^failed: .*key/) });
  });
});
