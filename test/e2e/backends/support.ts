import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import Docker from 'dockerode';
import { onTestFinished, vi } from 'vitest';
import { type SettingsInput, settingsSchema } from '../../../src/config/settings.ts';
import type { Repo } from '../../../src/environments/api.ts';
import type { Backend, DeliveryRequest } from '../../../src/environments/backend.ts';
import type { HostContext } from '../../../src/environments/backends/docker/host.ts';
import { deliveryOptionsSchema } from '../../../src/environments/inputs.ts';
import { fetchRepos } from '../../../src/environments/repos/mirror.ts';
import type { ShipEvent } from '../../../src/workflows/ship/events.ts';
import { FOLDER, playing, type Script } from '../../ship/support.ts';
import { launcher } from '../../support/cli.ts';
import { testDocker } from '../../support/docker.ts';
import { makeFolder } from '../../support/folders.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';

export const KEY = 'sk-or-v1-planted-model-key';
export const VALUE = 'planted-variable-value';
export const REF = 'refs/deliveries/test';
export const PATIENTLY = { timeout: 60_000, interval: 100 };

export interface Subject {
  open(context: HostContext): Backend;
  settings(): SettingsInput;
  /** What there is of the build or delivery `id`, but for a snapshot. */
  remainsOf(id: string, home: string): Promise<string[]>;
}

export const newId = () => randomBytes(6).toString('hex');
export const engine = () => new Docker({ socketPath: testDocker.socket });

export async function containersOf(id: string) {
  const listed = await engine().listContainers({ all: true, filters: { name: [id] } });
  return listed.map(({ Id }) => Id);
}

export const running = (command: string) => ({
  calls: [{ name: 'run_sandbox_command', args: { command } }],
});

/** A command that does not end, and whose process shows on this machine from any container. */
export function sleeper() {
  const seconds = `9${Math.random().toFixed(9).slice(2)}`;
  const isIt = (pid: string) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  const isRunning = () => fs.readdirSync('/proc').some(isIt);
  return {
    command: `sleep ${seconds}`,
    started: () => vi.waitUntil(isRunning, PATIENTLY),
    ended: () => vi.waitUntil(() => !isRunning(), PATIENTLY),
  };
}

/** A backend as environments drive it, with scripted workers. */
export async function openBackend(subject: Subject, script: Script = {}, more: SettingsInput = {}) {
  vi.stubEnv('DOCKER_HOST', testDocker.host);
  vi.stubEnv('OPENROUTER_API_KEY', KEY);
  const model = await startScriptedModel([], { key: KEY, otherwise: playing(script) });
  onTestFinished(() => model.close());
  const home = makeFolder();
  const folders = { config: home, state: home };
  const given = {
    baseUrl: model.url,
    model: 'test/model',
    lsp: { enabled: false },
    ...subject.settings(),
    ...more,
  };
  const program = join(dirname(launcher()), '../dist');
  const backend = subject.open({ settings: settingsSchema.parse(given), folders, program });
  const never = new AbortController().signal;
  const job = { variables: { API_TOKEN: VALUE }, signal: never, timeoutMs: 120_000 };
  const events: ShipEvent[] = [];
  const log: string[] = [];

  async function build(sources: Repo[], overrides = {}) {
    const repos = await fetchRepos(folders, sources, never);
    const request = { ...job, id: newId(), repos, image: testDocker.image, ...overrides };
    const { id } = request;
    const address = await backend.build({ ...request, log: (text) => log.push(text) });
    const commits = Object.fromEntries(repos.map(({ name, commit }) => [name, commit]));
    return { snapshot: { id, address, commits }, sources };
  }

  async function begin(
    { snapshot, sources }: Awaited<ReturnType<typeof build>>,
    {
      options,
      ...overrides
    }: Partial<Omit<DeliveryRequest, 'options'>> & { options?: object } = {},
  ) {
    const repos = await fetchRepos(folders, sources, never);
    const brief = { repo: repos[0].name, commit: repos[0].commit, folder: FOLDER };
    const id = newId();
    const report = backend.deliver({
      ...{ ...job, id, repos, snapshot, brief, done: [], ref: REF },
      options: deliveryOptionsSchema.parse(options ?? {}),
      emit: (event) => events.push(event),
      ...overrides,
    });
    report.catch(() => {});
    return { id, repos, report };
  }

  const remainsOf = (id: string) => subject.remainsOf(id, home);
  return { backend, build, begin, remainsOf, events, log, model, home, given };
}
