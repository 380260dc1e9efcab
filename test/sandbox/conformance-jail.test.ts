import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { makeFolder, readText, snapshot, writeFiles } from '../support/folders.ts';
import { eventually, findPairs, openBench } from '../support/sandbox.ts';

const pairs = findPairs();
const jails = pairs.filter(({ runner }) => runner !== 'host');
/** Seatbelt has no loopback of its own. */
const withLoopback = jails.filter(({ runner }) => runner !== 'seatbelt');

const get = (options: object) =>
  `node -e 'http.get(${JSON.stringify(options)}, (reply) => reply.pipe(process.stdout)).on("error", (error) => console.log(error.code))'`;
const serve = (port: number, text: string) =>
  `node -e 'http.createServer((_, reply) => reply.end("${text}")).listen(${port}, "127.0.0.1", () => console.log("up"))'`;

async function listenOutside(socket?: string) {
  const server = createServer((_, reply) => reply.end('outside'));
  server.listen(socket ? { path: socket } : { port: 0, host: '127.0.0.1' });
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { server, port: (server.address() as AddressInfo).port };
}

describe.each(pairs)('$name', (pair) => {
  const SECRETS = {
    '.env': 'TOKEN=planted-1',
    'api/.env.local': 'TOKEN=planted-2',
    'packages/web/server.key': 'planted-3',
    'config/prod/db.json': 'planted-4',
  };
  const makeProject = () =>
    makeFolder({
      ...SECRETS,
      '.env.example': 'TOKEN=example',
      'package.json': '{"workspaces":["packages/*"]}',
    });
  const secrets = { paths: ['config/prod'] };

  test("hides the project's secret files, says so, and never collects them", async () => {
    const root = makeProject();
    const { run, sh, pending } = openBench(pair, root, {
      startFolder: 'api',
      settings: { secrets },
    });
    const { output, notes } = await run('cd ..; cat .env.example; grep -r planted .');
    expect(output).toBe('TOKEN=example');
    expect(notes).toEqual([expect.stringMatching(/\.env, api\/\.env\.local.*"reveal"/)]);

    await sh('cd ..; cp .env.example .env; rm -rf config packages');
    expect(await sh('cat ../.env')).toBe('TOKEN=example');
    expect(pending()).toEqual({});
  });

  test('reveals a file or a variable by name, masked for the model', async () => {
    vi.stubEnv('REGISTRY_TOKEN', 'planted-5');
    const settings = { reveal: ['./.env'], passEnv: ['REGISTRY_TOKEN'] };
    const { run, sandbox } = openBench(pair, makeProject(), { settings });
    let raw = '';
    const { output } = await run('cat .env; echo " $REGISTRY_TOKEN"', {
      onOutput: (chunk) => {
        raw += chunk;
      },
    });
    expect(raw).toBe('TOKEN=planted-1 planted-5\n');
    expect(output).toBe('TOKEN=[masked TOKEN] [masked REGISTRY_TOKEN]\n');
    expect(sandbox.secrets.mask.apply(raw)).toBe(output);
    expect((await sandbox.isolation()).doors).toEqual(['reveal ./.env', 'passEnv REGISTRY_TOKEN']);
  });

  test('can give commands the example in place of the secret file', async () => {
    const settings = { secrets: { useExamples: true } };
    const { sh, pending } = openBench(pair, makeProject(), { settings });
    expect(await sh('cat .env')).toBe('TOKEN=example');
    expect(pending()).toEqual({});
  });

  test("maps or refuses the project's own path, or says that it cannot", async () => {
    const root = makeFolder();
    const { run, sandbox, pending } = openBench(pair, root);
    const { isJail, showsProjectPath, notes } = await sandbox.isolation();
    expect(notes).toHaveLength(showsProjectPath ? 0 : 1);
    if (!isJail) return;
    await run(`touch ${root}/b.txt`);
    expect(pending()).toEqual(showsProjectPath ? { 'b.txt': 'added' } : {});
    expect(snapshot(root)).toEqual({});
  });
});

describe.each(jails)('$name', (pair) => {
  test("cannot read the home folder, other folders or Hamster's state, or write to them", async () => {
    const home = homedir();
    writeFiles(home, {
      '.ssh/id_rsa': 'planted',
      '.npmrc': 'planted',
      '.cargo/credentials.toml': 'planted',
      '.cargo/bin/tool': '',
    });
    const [other, state] = [makeFolder({ file: 'planted' }), makeFolder({ key: 'planted' })];
    const before = [snapshot(home), snapshot(other)];
    const { run } = openBench(pair, makeFolder(), { state });

    const files = [
      `${home}/.ssh/id_rsa`,
      `${home}/.npmrc`,
      `${home}/.cargo/credentials.toml`,
      `${other}/file`,
      `${state}/key`,
    ];
    expect((await run(`cat ${files.join(' ')}`)).output).not.toContain('planted');
    await run(
      `for f in ${files.join(' ')} ${home}/.cargo/bin/tool ${other}/new; do echo x > $f; done`,
    );
    expect([snapshot(home), snapshot(other)]).toEqual(before);
    expect(readText(state, 'key')).toBe('planted');
  });

  test('has a private cache that lasts', async () => {
    const { sh, pending, another } = openBench(pair, makeFolder());
    await sh('mkdir -p "$HOME/.cache/demo"; printf kept > "$HOME/.cache/demo/x"');
    expect(await another().sh('cat "$HOME/.cache/demo/x"')).toBe('kept');
    expect(fs.existsSync(join(homedir(), '.cache/demo'))).toBe(false);
    expect(pending()).toEqual({});
  });

  test('reaches a socket outside only as a service', async () => {
    const socketPath = join(makeFolder(), 's');
    await listenOutside(socketPath);
    const closed = openBench(pair, makeFolder());
    expect(await closed.sh(get({ socketPath }))).toMatch(/^E[A-Z]+\n$/);
    const open = closed.another({ settings: { services: [socketPath] } });
    expect(await open.sh(get({ socketPath }))).toBe('outside');
  });
});

describe.each(withLoopback)('$name', (pair) => {
  test("reaches the host's loopback only as a service", async () => {
    const { port } = await listenOutside();
    const request = get({ host: '127.0.0.1', port });
    const closed = openBench(pair, makeFolder());
    expect(await closed.sh(request)).toBe('ECONNREFUSED\n');
    expect(await closed.another({ settings: { services: [port] } }).sh(request)).toBe('outside');
  });

  test("shares the draft's own loopback between a job and later commands, and can publish it", async () => {
    const { server, port } = await listenOutside();
    const first = openBench(pair, makeFolder());
    await expect(first.run('true', { publish: [port] })).rejects.toThrow(String(port));
    await once(server.close(), 'close');

    const second = first.another();
    const jobs = [
      await first.start(serve(port, 'first'), { publish: [port] }),
      await second.start(serve(port, 'second')),
    ];
    for (const job of jobs) await eventually(() => expect(job.readOutput()).toContain('up'));
    expect(await first.sh(get({ host: '127.0.0.1', port }))).toBe('first');
    expect(await second.sh(get({ host: '127.0.0.1', port }))).toBe('second');

    const address = `http://127.0.0.1:${port}`;
    expect(await (await fetch(address)).text()).toBe('first');
    await first.sandbox.settle();
    await expect(fetch(address)).rejects.toThrow();
  });
});

describe.each(jails.filter(({ runner }) => runner === 'bubblewrap'))('$name', (pair) => {
  test("uses the host's network for the one command that was given it", async () => {
    const { port } = await listenOutside();
    const { run } = openBench(pair, makeFolder());
    const request = get({ host: '127.0.0.1', port });
    expect((await run(request, { network: true })).output).toBe('outside');
    expect((await run(request)).output).toBe('ECONNREFUSED\n');
  });

  test("writes to the user's package caches without changing them", async () => {
    writeFiles(homedir(), { 'go/pkg/mod/lib': 'theirs' });
    const { run, sh } = openBench(pair, makeFolder());
    expect(await sh('cat ~/go/pkg/mod/lib')).toBe('theirs');
    const { code } = await run('printf " mine" >> ~/go/pkg/mod/lib');
    // Where overlays do not work, the cache is read-only instead.
    if (pair.view === 'overlay') expect(code).toBe(0);
    expect(await sh('cat ~/go/pkg/mod/lib')).toBe(code === 0 ? 'theirs mine' : 'theirs');
    expect(readText(homedir(), 'go/pkg/mod/lib')).toBe('theirs');
  });

  test('reveals a file in the home folder, whatever an earlier command left in its place', async () => {
    writeFiles(homedir(), { '.config/tool/token': 'token = planted-6\n' });
    const outside = makeFolder();
    const first = openBench(pair, makeFolder());
    await first.sh(`ln -s ${outside} ~/.config`);
    const second = first.another({ settings: { reveal: ['~/.config/tool/token'] } });
    expect(await second.sh('cut -d " " -f 3 ~/.config/tool/token')).toBe('[masked token]\n');
    expect(snapshot(outside)).toEqual({});
  });

  test.each([
    ['memory', `node -e 'const held = Buffer.alloc(200e6, 1); setTimeout(() => held, 60000)'`],
    ['memory', 'head -c 200000000 /dev/zero > /dev/shm/held; sleep 20'],
    ['processes', 'for i in $(seq 80); do sleep 60 & done; wait'],
  ])('stops a command at its limit on %s, with the draft intact', async (limit, hog) => {
    const settings = { bubblewrap: { memoryMb: 100, processes: 40 } };
    const { run, sh } = openBench(pair, makeFolder(), { settings });
    const result = await run(`printf kept > a; ${hog}`);
    expect(result).toMatchObject({ code: 137, limit, changed: ['a'] });
    expect(result.notes).toEqual([expect.stringContaining(limit)]);
    expect(await sh('cat a')).toBe('kept');
  });
});
