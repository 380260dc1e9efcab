import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import type { SettingsInput } from '../../../src/config/settings.ts';
import { currentDraft } from '../../../src/draft/drafts.ts';
import type { ServeOptions } from '../../../src/protocols/mcp/served-project.ts';
import { createServer, type Toolset } from '../../../src/protocols/mcp/server.ts';
import { openToolset } from '../../../src/protocols/mcp/toolset.ts';
import { openSetup } from '../../../src/workspace/setup.ts';
import { makeFolder } from '../../support/folders.ts';

export interface TestOptions extends Partial<ServeOptions> {
  settings?: SettingsInput;
  home?: string;
}

export const newClient = (options = {}) => new Client({ name: 'test', version: '1' }, options);

export function callsThrough(client: Client) {
  async function attempt(name: string, args: object = {}, options = {}) {
    const result = await client.callTool({ name, arguments: { ...args } }, options);
    return { text: result.content[0].text, data: result.structuredContent, ...result };
  }
  async function expecting(isError: boolean, name: string, args?: object) {
    const result = await attempt(name, args);
    if ((result.isError ?? false) === isError) return result;
    throw new Error(`${name} ${isError ? 'was not refused' : 'failed'}: ${result.text}`);
  }
  return {
    client,
    attempt,
    text: async (name: string, args?: object) => (await expecting(false, name, args)).text,
    data: async (name: string, args?: object) => (await expecting(false, name, args)).data,
    refusal: async (name: string, args?: object) => (await expecting(true, name, args)).text,
  };
}

export async function connectTo(offer: Toolset) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await createServer(offer).connect(far);
  const client = newClient();
  await client.connect(near);
  onTestFinished(() => client.close());
  return callsThrough(client);
}

/** Hamster's offer in `cwd`, on the host runner and with no key. */
export async function offerIn(cwd: string, { settings, home, ...options }: TestOptions = {}) {
  const flags: SettingsInput = {
    runner: 'host',
    view: { kind: 'clone' },
    lsp: { enabled: false },
    ...settings,
  };
  const state = home ?? makeFolder();
  const setup = await openSetup({ cwd, flags, env: { HAMSTER_HOME: state } });
  const usual = { cwd, openSetup: async () => setup, checks: true, log() {} };
  const offer = openToolset({ ...usual, ...options });
  onTestFinished(() => offer.close());
  return { offer, setup, home: state, current: () => currentDraft(setup.project) };
}

export async function serveIn(cwd: string, options?: TestOptions) {
  const served = await offerIn(cwd, options);
  return { ...served, ...(await connectTo(served.offer)) };
}
