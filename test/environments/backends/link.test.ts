import { randomBytes } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { settingsSchema } from '../../../src/config/settings.ts';
import { serveModels, takeCommits } from '../../../src/environments/backends/docker/host.ts';
import { GuestLink, MESSAGE_BYTES } from '../../../src/environments/backends/docker/link.ts';
import { sendPack } from '../../../src/environments/backends/docker/packs.ts';
import {
  ADVANCE,
  COMPLETE,
  EMIT,
  PACK,
} from '../../../src/environments/backends/docker/protocol.ts';
import { deliveryOptionsSchema } from '../../../src/environments/inputs.ts';
import { readRef } from '../../../src/environments/repos/mirror.ts';
import { scriptedSettings } from '../../support/agent.ts';
import { git, makeFolder, makeRepo, writeFiles } from '../../support/folders.ts';
import { type Step, startScriptedModel } from '../../support/scripted-model.ts';

/** The test speaks as the guest, which need not keep to the rules. */
function linked() {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const host = new GuestLink({ input: up, output: down });
  const guest = new GuestLink({ input: down, output: up });
  onTestFinished(() => host.close());
  return { host, guest, up };
}

describe('the model that a container borrows', () => {
  async function lend(steps: Step[], options = {}) {
    const model = await startScriptedModel(steps);
    onTestFinished(() => model.close());
    const { host, guest } = linked();
    const home = makeFolder();
    const settings = settingsSchema.parse(scriptedSettings(model, { keychain: 'off' }));
    const request = { options: deliveryOptionsSchema.parse(options), variables: { A: 'planted' } };
    serveModels(host, { settings, folders: { config: home, state: home } }, request);
    const messages = [{ role: 'user' as const, text: 'It is planted.' }];
    const ask = (more = {}) =>
      guest.call(COMPLETE, {
        serial: 1,
        system: '',
        messages,
        tools: [],
        conversationId: 'c',
        ...more,
      });
    return { ask, model, host };
  }

  it('is masked, and held to the cost limit and to the chosen models', async () => {
    const { ask, model } = await lend(['Hello.'], { maxCost: 0.001 });
    await expect(ask({ model: 'dearer/model' })).rejects.toThrow('may not use that model');
    expect((await ask()).reply.message.text).toBe('Hello.');
    await expect(ask()).rejects.toThrow('cost limit');
    expect(model.requests).toHaveLength(1);
    expect(JSON.stringify(model.requests)).toContain('It is [masked A].');
  });

  it('keeps the kind of an error', async () => {
    const { ask } = await lend([{ status: 402, body: { error: { message: 'No credit' } } }]);
    await expect(ask()).rejects.toMatchObject({ kind: 'no-credit' });
  });

  it('hangs up on the provider when the link closes', async () => {
    const { ask, model, host } = await lend([{ hang: true }]);
    const asked = ask();
    asked.catch(() => {});
    await vi.waitUntil(() => model.requests.length > 0, { timeout: 60_000 });
    host.close();
    await model.visits.at(-1).closed;
    await expect(asked).rejects.toThrow();
  });
});

it('takes only sound commits that follow from where the delivery began', async () => {
  const { host, guest } = linked();
  const inside = makeRepo({ 'a.txt': 'a\n' });
  const head = () => git(inside, 'rev-parse', 'HEAD').trim();
  const [mirror, commit, ref] = [makeFolder(), head(), 'refs/deliveries/one'];
  git(mirror, 'clone', '--bare', inside, '.');
  takeCommits(host, { id: 'one', repos: [{ name: 'app', source: inside, mirror, commit }], ref });
  const offer = async (...had: string[]) => {
    await sendPack(guest, { name: 'app', mirror: inside }, [head(), ...had.map((id) => `^${id}`)]);
    await guest.call(ADVANCE, { repo: 'app', tip: head() });
  };

  const junk = { repo: 'app', data: btoa('This is no pack at all.'), isLast: true };
  await expect(guest.call(PACK, junk)).rejects.toThrow('git index-pack failed');
  await expect(guest.call(PACK, { ...junk, repo: '../app' })).rejects.toThrow('does not have');
  git(inside, 'commit', '--amend', '--message=Rewritten');
  await expect(offer()).rejects.toThrow('does not follow from');

  git(inside, 'reset', '--hard', commit);
  writeFiles(inside, { 'large.bin': randomBytes(3_000_000) });
  git(inside, 'add', '--all');
  git(inside, 'commit', '--message=Large');
  git(inside, 'commit', '--allow-empty', '--message=Next');
  await expect(offer('HEAD~')).rejects.toThrow('git index-pack failed');
  expect(await readRef(mirror, ref)).toBeUndefined();

  await offer(commit);
  expect(await readRef(mirror, ref)).toBe(head());

  const keep = (task: string) => guest.call(ADVANCE, { repo: 'app', tip: head(), task });
  await expect(keep('../../main')).rejects.toThrow('task');
  await keep('T-1');
  expect(await readRef(mirror, 'refs/heads/unlanded/one/T-1')).toBe(head());
});

it('passes on no event of a wrong shape', async () => {
  const { host, guest } = linked();
  const emit = vi.fn();
  host.serve(EMIT, emit);
  const event = { type: 'commit', id: '--output=file', subject: '', time: 1 } as const;
  await expect(guest.call(EMIT, event)).rejects.toThrow();
  expect(emit).not.toHaveBeenCalled();
});

it.each([
  ['something that is no message', Buffer.from('Hello\r\n\r\n')],
  ['a message of over', Buffer.alloc(MESSAGE_BYTES + 1)],
])('hangs up on %s', async (what, bytes) => {
  const { host, up } = linked();
  if (bytes.length > MESSAGE_BYTES) up.write(`Content-Length: ${2 * MESSAGE_BYTES}\r\n\r\n`);
  up.write(bytes);
  await vi.waitUntil(() => host.closed.aborted, { timeout: 60_000 });
  expect(host.breach.message).toContain(what);
});
