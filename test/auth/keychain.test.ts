import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { findApiKey, removeApiKey, saveApiKey } from '../../src/auth/api-key.ts';
import { removeTree } from '../../src/platform/remove-tree.ts';
import { makeFolder } from '../support/folders.ts';
import { has } from '../support/needs.ts';
import { filesIn, makeContext } from './account-support.ts';

// Only on Linux can a test point the keychain library away from the developer's own keychain.
const isLinux = process.platform === 'linux';
const programs = ['dbus-run-session', 'dbus-send', 'gnome-keyring-daemon'];
const isInstalled = programs.every((name) => which.sync(name, { nothrow: true }));

function onBus(address: string, home?: string, more = {}) {
  const env = { HAMSTER_KEYCHAIN: 'auto', HAMSTER_KEYCHAIN_TIMEOUT: '60', ...more };
  return makeContext({ ...env, DBUS_SESSION_BUS_ADDRESS: address }, home);
}

/** A message bus that accepts connections and never says a word. */
async function startSilentBus() {
  const path = join(makeFolder(), 'bus');
  const callers: Socket[] = [];
  const server = createServer((socket) => callers.push(socket.resume()));
  await once(server.listen(path), 'listening');
  onTestFinished(() => void server.close());
  return { address: `unix:path=${path}`, callers };
}

/** A bus with a real, unlocked keyring that keeps its files in `home`. */
async function startSecretService(home: string) {
  const script = `
    printf secret | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
    until dbus-send --print-reply --dest=org.freedesktop.DBus / \
      org.freedesktop.DBus.GetNameOwner string:org.freedesktop.secrets >/dev/null; do sleep 0.05; done
    echo "$DBUS_SESSION_BUS_ADDRESS"
    read -r line
    kill $! && wait`;
  const session = spawn('dbus-run-session', ['--', 'sh', '-c', script], {
    env: { PATH: process.env.PATH, HOME: home, XDG_RUNTIME_DIR: makeFolder() },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(session, 'exit');
  const stop = async () => {
    session.stdin.end();
    await exited;
  };
  onTestFinished(stop);
  const [line] = await once(session.stdout, 'data');
  return { address: String(line).trim(), stop };
}

describe.runIf(isLinux)('without a working keychain', () => {
  test('the key goes to a file, never to kernel memory', async () => {
    const context = onBus(`unix:path=${makeFolder()}/missing`);
    expect((await saveApiKey(context, 'sk-one')).notice).toContain('is not available');
    expect(await findApiKey(context)).toEqual({ key: 'sk-one', source: 'file' });
  });

  test('a call that never returns is ended, and the key goes to a file', async () => {
    const bus = await startSilentBus();
    const context = onBus(bus.address, undefined, { HAMSTER_KEYCHAIN_TIMEOUT: '1' });
    expect((await saveApiKey(context, 'sk-one')).notice).toContain(
      'did not answer within 1 second',
    );
    expect(filesIn(context.home)).toEqual([expect.stringMatching(/^600 .*sk-one/)]);
    await expect.poll(() => bus.callers.filter((socket) => !socket.closed)).toEqual([]);
  });

  test('a helper that dies is named as the cause', async () => {
    const script = join(makeFolder({ 'die.cjs': 'process.kill(process.pid, 9)' }), 'die.cjs');
    const context = onBus(`unix:path=${makeFolder()}/missing`, undefined, {
      NODE_OPTIONS: `--require=${script}`,
    });
    expect((await saveApiKey(context, 'sk-one')).notice).toContain('was killed by SIGKILL');
  });

  test('it is not asked for what it was never given', async () => {
    const bus = await startSilentBus();
    expect(await findApiKey(onBus(bus.address))).toBeUndefined();
    expect(bus.callers).toEqual([]);
  });
});

describe.runIf(has('secret-service', isLinux && isInstalled))('with a Secret Service', () => {
  test('the key is in no file of ours, survives a restart, and can be removed', async () => {
    const keyringHome = makeFolder();
    const first = await startSecretService(keyringHome);
    const { home } = makeContext();
    expect(await saveApiKey(onBus(first.address, home), 'sk-one')).toEqual({ place: 'keychain' });
    expect(filesIn(home).join()).not.toContain('sk-one');
    await first.stop();

    const { address } = await startSecretService(keyringHome);
    const context = onBus(address, home);
    expect(await findApiKey(context)).toEqual({ key: 'sk-one', source: 'keychain' });
    expect(countItems(address)).toBe(1);
    expect(await removeApiKey(context)).toEqual({});
    expect(countItems(address)).toBe(0);
  });

  test('a stored key that cannot be had is explained, and the variable still works', async () => {
    const keyringHome = makeFolder();
    const first = await startSecretService(keyringHome);
    const { home } = makeContext();
    await saveApiKey(onBus(first.address, home), 'sk-one');
    await first.stop();

    const silent = await startSilentBus();
    const withVariable = onBus(silent.address, home, { OPENROUTER_API_KEY: 'sk-given' });
    expect(await findApiKey(withVariable)).toMatchObject({ key: 'sk-given' });
    expect(silent.callers).toEqual([]);

    const impatient = onBus(silent.address, home, { HAMSTER_KEYCHAIN_TIMEOUT: '0.5' });
    await expect(findApiKey(impatient)).rejects.toThrow('did not answer');
    await expect(findApiKey(makeContext({}, home))).rejects.toThrow('is turned off');

    removeTree(join(keyringHome, '.local'));
    const emptied = await startSecretService(keyringHome);
    await expect(findApiKey(onBus(emptied.address, home))).rejects.toThrow('no longer holds');

    const replaced = await saveApiKey(makeContext({}, home), 'sk-two');
    expect(replaced.notice).toContain('still has the one before it');
  });
});

function countItems(address: string) {
  const reply = execFileSync('dbus-send', [
    `--bus=${address}`,
    '--print-reply',
    '--dest=org.freedesktop.secrets',
    '/org/freedesktop/secrets',
    'org.freedesktop.Secret.Service.SearchItems',
    'dict:string:string:service,hamster',
  ]);
  return String(reply).split('object path').length - 1;
}
