import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import type { KeychainCall } from '../../src/auth/keychain.ts';
import { openVariables, sealVariables } from '../../src/environments/variables/encryption.ts';
import { readPaste } from '../../src/environments/variables/paste.ts';
import { secretsAmong } from '../../src/workflows/ship/leaks.ts';
import { patch, shell, write } from '../support/agent.ts';
import { git, makeRepo } from '../support/folders.ts';
import { hasOverlay } from '../support/sandbox.ts';
import { built, filesHolding, JAILED, openTeam, sourceWith } from './support.ts';

const keychain = vi.hoisted(() => ({ entries: new Map(), keeps: true }));
vi.mock('../../src/auth/keychain.ts', () => ({
  async callKeychain({ settings }: any, call: KeychainCall) {
    if (settings.keychain === 'off') return { ok: false, problem: 'is turned off' };
    if (call.method === 'setPassword' && keychain.keeps)
      keychain.entries.set(call.account, call.secret);
    return { ok: true, secret: keychain.entries.get(call.account) };
  },
}));

/** Git compresses what it stores, so a search of the files would not find a value there. */
const objectsIn = (mirror: string) => git(mirror, 'cat-file', '--batch-all-objects', '--batch');

describe('a paste', () => {
  it('means what it means to dotenv, and only its keys are given back', async () => {
    const { api } = await openTeam();
    const lines = ['export A="x#y" # note', 'C=k==', 'D="first', 'second', 'third"', 'E=$(date)'];
    const variables = `\uFEFF${[...lines, 'A=2', 'F="x#y"'].join('\r\n')}\r\n`;
    const wanted = { A: '2', C: 'k==', D: 'first\nsecond\nthird', E: '$(date)', F: 'x#y' };
    const source = makeRepo({
      'check.js': `for (const [k, v] of Object.entries(${JSON.stringify(wanted)}))
        require('assert').equal(process.env[k], v)`,
    });
    const repos = [{ source, install: 'node check.js' }];
    const saved = await api.createEnvironment({ name: 'app', repos, variables });
    expect(saved.keys).toEqual(['A', 'C', 'D', 'E', 'F']);
    expect(JSON.stringify(saved)).not.toMatch(/x#y|k==|second|\(date/);
    expect((await built(api)).status).toBe('active');
  });

  it('may hold 500 keys, and the last write wins across pastes', async () => {
    const { api, create } = await openTeam();
    const many = Array.from({ length: 500 }, (_, n) => `K${n}=value-${n}`).join('\n');
    await create({ source: makeRepo(), install: 'test "$K0 $K499 $K1" = "new value-499 "' }, many);
    await api.editEnvironment('app', { variables: 'K0=new', removeVariables: ['K1'] });
    const { status, variables } = await built(api);
    expect([status, variables.length]).toEqual(['active', 499]);

    const more = many.replaceAll('K', 'L').concat('\nM=1\nN=1');
    await expect(api.editEnvironment('app', { variables: more })).rejects.toThrow('at most 1,000');
    expect((await api.getEnvironment('app')).variables).toEqual(variables);
  });

  it.each([
    ['{"KEY": "hunter2"}', 'holds no variable'],
    ['A\0=\0hunter2', 'not UTF-8'],
    ['LD_PRELOAD=hunter2', 'start the sandbox'],
    [`A=${'hunter2'.repeat(10_000)}`, 'over the limit of 64 KB'],
    [`${'\n'.repeat(400_000)}hunter2`, 'blank characters'],
  ])('that cannot be used is refused, and not repeated (%#)', (text, cause) => {
    expect(() => readPaste(text)).toThrow(cause);
    expect(() => readPaste(text)).not.toThrow('hunter2');
  });
});

describe('a value', () => {
  it('opens only unchanged, under its own key, name and environment', () => {
    const key = randomBytes(32);
    const [a] = sealVariables(key, { id: 'one', variables: [] }, { A: 'secret' });
    const opening =
      (change: object, id = 'one', other: Buffer = key) =>
      () =>
        openVariables(other, { id, variables: [{ ...a, ...change }] });
    expect(opening({})()).toEqual({ A: 'secret' });
    const flipped = Buffer.from(a.box, 'base64').map((byte, at) => (at === 30 ? byte ^ 1 : byte));
    for (const open of [
      opening({ box: Buffer.from(flipped).toString('base64') }),
      opening({ name: 'B' }),
      opening({}, 'two'),
      opening({}, 'one', randomBytes(32)),
    ]) {
      expect(open).toThrow('cannot be decrypted');
    }
  });

  it('is in no state file, log, event, response or model request', async () => {
    const planted = `planted${randomBytes(8).toString('hex')}`;
    const halves = `printf %s "\${TOKEN%????????}"; echo noise >&2; sleep 0.1; echo "\${TOKEN#???????????????}"`;
    let meanwhile: string[] | undefined;
    const look = () => {
      meanwhile = filesHolding(team.home, planted);
      return write('one.txt', 'one\n');
    };
    const team = await openTeam(
      { 'T-1': [shell('env; echo "$URL" | cut -d: -f3 | cut -d@ -f1'), look] },
      hasOverlay() ? JAILED : {},
    );
    const { api, create, deliver, model, home } = team;
    const variables = `TOKEN=${planted}\nURL=pg://me:${planted}x@db/app\nSTATE=working`;
    const commands = { install: `env; ${halves}`, test: 'echo "$TOKEN"; exit 1' };
    const environment = await create({ source: sourceWith(), ...commands }, variables);
    expect(environment.log).toMatch(/^TOKEN=\[masked TOKEN\]/m);
    expect(environment.log).toMatch(/^\[masked TOKEN\]/m);

    const delivery = await deliver({ allowOldFailures: true });
    expect(delivery.status).toBe('shipped');
    expect(delivery.events).toContainEqual(expect.objectContaining({ state: 'working' }));
    expect(JSON.stringify(model.requests)).toContain('TOKEN=[masked TOKEN]');
    const seen = [environment, delivery, model.requests, await api.readChanges({ after: 0 })];
    expect(JSON.stringify(seen)).not.toContain(planted);
    expect([meanwhile, filesHolding(home, planted)]).toEqual([[], []]);
  });

  it('that a brief quotes is masked too, and a diff that holds it has a warning', async () => {
    const { api, create, deliver, model } = await openTeam({
      'T-1': [shell('echo "$TOKEN" >a.txt')],
    });
    await create({ source: sourceWith({}, [{ body: 'Use hunter22.' }]) }, 'TOKEN=hunter22');
    const delivery = await deliver();
    const diffs = await api.diffDelivery(delivery.id);
    expect(diffs[0]?.patch).toContain('+[masked TOKEN]');
    expect(delivery.notices).toContain('the value of TOKEN');
    expect(JSON.stringify([delivery, diffs, model.requests])).not.toContain('hunter22');
  });

  it('blocks its task, in a binary file, on a CRLF line, in a name or a link', async () => {
    const leak = `printf '\\0%s' "$A" >a.bin; printf 'é = %s\\r\\n' "$B" >b.txt; touch "$C"; ln -s "$D" d`;
    const { create, deliver, home, model } = await openTeam({
      'T-1': [shell(`${leak}; echo fine >fine.txt`)],
    });
    const values = ['first-value', 'second-value', 'third-value', 'fourth-value', 'fifth-value'];
    const variables = values.map((value, at) => `${'ABCDE'[at]}=${value}`).join('\n');
    await create({ source: sourceWith() }, variables);
    const delivery = await deliver({ checks: false });
    expect(delivery).toMatchObject({ status: 'blocked', branches: [] });
    const files = 'a.bin, b.txt, d, [masked C]';
    expect(delivery.report?.blocked[0]?.reason).toContain(`value of A, B, D, C is in ${files}.`);
    expect(delivery.report?.notes.join()).toContain(
      'T-1: a.bin, d, [masked C] (the value of a variable); the secret values in b.txt (masked).',
    );
    const [{ mirror, base, tip }] = delivery.unlanded;
    expect(git(mirror, 'diff', '--name-only', base, tip)).toBe('b.txt\nfine.txt\n');
    expect(git(mirror, 'show', `${tip}:b.txt`)).toBe('é = [masked B]\r\n');

    const told = JSON.stringify([delivery, model.requests]) + objectsIn(mirror);
    expect(values.filter((value) => told.includes(value))).toEqual([]);
    expect(values.flatMap((value) => filesHolding(home, value))).toEqual([]);
  });

  it('that its worker takes out again is in no commit, not even of an earlier subtask', async () => {
    const { create, deliver } = await openTeam({
      'T-2': [shell('echo "key = $TOKEN" >config.txt')],
      'T-3': [write('more.txt', 'more\n')],
      unleak: [shell("echo 'key = $TOKEN' >config.txt")],
    });
    await create({ source: sourceWith({}, [{}, { parent: 1 }, { parent: 1 }]) }, 'TOKEN=hunter22');
    const delivery = await deliver();
    expect(delivery).toMatchObject({ status: 'shipped', unlanded: [], report: { notes: [] } });
    const [{ mirror, tip }] = delivery.branches;
    expect(git(mirror, 'show', `${tip}:config.txt`)).toBe('key = $TOKEN\n');
    expect(objectsIn(mirror)).not.toContain('hunter22');
  });

  it('may be committed if it is commonplace, or as far as the repo holds it already', async () => {
    const { create, deliver } = await openTeam({
      'T-1': [
        shell('echo "$DEBUG $PORT $NODE_ENV $BUCKET" >"$APP/a.txt"; echo "$PEM" | head -1 >b'),
      ],
      'T-2': [shell('echo "$PEM" >key.txt')],
    });
    const source = sourceWith({ 'my-app/x': 'acme-uploads', 'parse.js': '--BEGIN KEY--' }, [
      {},
      {},
    ]);
    const plain = 'DEBUG=true\nPORT=3000\nNODE_ENV=production\nBUCKET=acme-uploads\nAPP=my-app';
    await create({ source }, `${plain}\nPEM="--BEGIN KEY--\nMIIEvQIBADAN"`);
    const { report } = await deliver();
    expect(report).toMatchObject({ done: [{ id: 'T-1' }], blocked: [{ id: 'T-2' }] });
  });

  it.each([
    ['NODE_ENV', 'production', false],
    ['TIMEOUT', '300000', false],
    ['VERSION', 'v20.19.1', false],
    ['AUTH_URL', 'http://localhost:3000', false],
    ['SHIPPING_SPEED', 'standard', false],
    ['AUTH_PROVIDER', 'google', false],
    ['TOKEN_TTL', '604800', false],
    ['AWS_REGION', 'us-east-1', false],
    ['TZ', 'Europe/Berlin', false],
    ['DB_PASSWORD', 'postgres', false],
    ['WEB3_PROVIDER', 'https://rpc.example.com/v3/abcdef', true],
    ['PROTOTYPE', 'correct-horse', true],
    ['DB_PASSWORD', 'swordfish', true],
    ['ADMIN_PIN', '837261', true],
    ['ANYTHING', 'hunter22', true],
    ['ANYTHING', 'kqzvxwpjtrmbnldh', true],
    ['DATABASE_URL', 'postgres://me:swordfish@localhost', true],
  ])('of %s such as %s is a secret: %s', (name, value, isSecret) => {
    expect(secretsAmong({ [name]: value }).length > 0).toBe(isSecret);
  });

  it('forbids neither the armour of its key nor its stock password by itself', () => {
    const URL = 'postgres://postgres:postgres@db/shop';
    const PEM = '-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----';
    expect(secretsAmong({ URL, PEM }).map(({ text }) => text)).toEqual([URL, 'MIIEvQIBADAN']);
  });

  it('that the code also spells is never replaced by its mark', async () => {
    const copied = 'host = "[masked HOST]"\n';
    const edits = [write('new.txt', copied), patch('old.txt', 'port = 1\n', copied)];
    const { api, create, deliver, model } = await openTeam({
      'T-1': [...edits, patch('old.txt', 'port = 1', 'port = 2')],
    });
    const source = sourceWith({ 'old.txt': 'host = "localhost"\nport = 1\n' });
    await create({ source }, 'HOST=localhost');
    const { branches, id } = await deliver();
    expect(JSON.stringify(model.requests)).toContain('[masked HOST] stands for text');
    const [{ mirror, tip }] = branches;
    expect(git(mirror, 'show', `${tip}:old.txt`)).toBe('host = "localhost"\nport = 2\n');
    expect((await api.diffDelivery(id))[0]?.patch).not.toContain('new.txt');
  });
});

describe('the key', () => {
  const input = () => ({
    name: 'app',
    repos: [{ source: makeRepo(), install: 'test "$A" = secret' }],
    variables: 'A=secret',
  });
  const afterRestart = async (
    { api, open }: Awaited<ReturnType<typeof openTeam>>,
    options = {},
  ) => {
    await built(api);
    const restarted = await open(options);
    await restarted.resetEnvironment('app');
    return built(restarted);
  };

  it('goes to a private file, with a notice, if the keychain forgets what it accepts', async () => {
    keychain.keeps = false;
    const team = await openTeam({}, { keychain: 'auto' });
    const { notices } = await team.api.createEnvironment(input());
    expect(notices.join()).toContain('in a file that only you can read');
    const [file = ''] = fs.readdirSync(join(team.home, 'secrets'));
    expect(fs.statSync(join(team.home, 'secrets', file)).mode & 0o777).toBe(0o600);
    expect((await afterRestart(team)).status).toBe('active');
  });

  it('is never replaced when the keychain has lost it, and a given one is the way on', async () => {
    keychain.keeps = true;
    const team = await openTeam({}, { keychain: 'auto' });
    expect((await team.api.createEnvironment(input())).notices).toEqual([]);
    expect((await afterRestart(team)).status).toBe('active');
    expect(filesHolding(team.home, [...keychain.entries.values()][0])).toEqual([]);

    keychain.entries.clear();
    expect((await afterRestart(team)).problem).toMatch(/no longer holds.*\n.*ENCRYPTION_KEY/);
    await expect(team.api.editEnvironment('app', { variables: 'B=1' })).rejects.toThrow(
      'no longer',
    );
    const env = { HAMSTER_ENCRYPTION_KEY: randomBytes(32).toString('base64') };
    expect((await afterRestart(team, { env })).problem).toContain('A cannot be decrypted');
    await (await team.open({ env })).editEnvironment('app', { variables: 'A=secret' });
    expect((await built(team.api)).status).toBe('active');
    expect(filesHolding(team.home, env.HAMSTER_ENCRYPTION_KEY)).toEqual([]);
  });
});
