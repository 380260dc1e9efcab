import { onTestFinished } from 'vitest';
import { type SettingsInput, settingsSchema } from '../../src/config/settings.ts';
import { createModel } from '../../src/model/create-model.ts';
import {
  type Message,
  ModelError,
  type ModelEvent,
  type ModelRequest,
} from '../../src/model/model.ts';
import { makeFolder } from '../support/folders.ts';
import {
  type MockName,
  type MockOptions,
  type MockStep,
  startProvider,
} from '../support/providers/index.ts';
import { type ScriptOptions, type Step, startScriptedModel } from '../support/scripted-model.ts';

export const KEY = 'sk-or-v1-0123456789abcdef';
export const TASK: Message = { role: 'user', text: 'Fix the bug.' };
export const READ = { name: 'read_file', args: { filepath: 'a.ts' } };

const TOOLS = [{ name: 'read_file', description: 'Reads.', parameters: { type: 'object' } }];

interface Options {
  settings?: SettingsInput;
  server?: ScriptOptions;
  apiKey?: string;
}

export function makeAccess(settings: SettingsInput, apiKey?: string) {
  const folder = makeFolder();
  const request = { retryDelay: 0.001, ...settings.request };
  const folders = { config: folder, state: folder };
  return { settings: settingsSchema.parse({ ...settings, request }), apiKey, folders };
}

/** A real client on a scripted server, with retry waits cut short. */
export async function connect(script: Step[], options: Options = {}) {
  const server = await startScriptedModel(script, options.server);
  onTestFinished(() => server.close());
  const settings = { baseUrl: server.url, model: 'test/model', ...options.settings };
  const access = makeAccess(settings, 'apiKey' in options ? options.apiKey : KEY);
  return { server, access, ...drive(access) };
}

/** The same on a provider's mock. */
export async function connectTo(
  name: MockName,
  script: MockStep[],
  settings: SettingsInput = {},
  options: MockOptions = {},
) {
  const mock = await startProvider(name, script, options);
  onTestFinished(mock.close);
  const usual = { provider: name, baseUrl: mock.url, model: mock.model };
  const access = makeAccess({ ...usual, ...settings }, mock.key);
  return { mock, access, ...drive(access) };
}

export function drive(access: ReturnType<typeof makeAccess>) {
  const model = createModel(access);
  const events: ModelEvent[] = [];
  const ask = (messages: Message[] = [TASK], more: Partial<ModelRequest> = {}) =>
    model.complete({
      system: 'Be brief.',
      messages,
      tools: TOOLS,
      conversationId: 'conversation-1',
      signal: new AbortController().signal,
      onEvent: (event) => events.push(event),
      ...more,
    });
  const seen = <Type extends ModelEvent['type']>(type: Type) =>
    events.filter((event): event is Extract<ModelEvent, { type: Type }> => event.type === type);
  const said = (type: 'text' | 'reasoning' | 'notice') =>
    seen(type)
      .map((event) => event.text)
      .join('');
  return { model, events, ask, seen, said };
}

/** The history after `message`, with a result for each of its calls. */
export function answered(history: Message[], message: Message & { role: 'assistant' }): Message[] {
  const results = message.toolCalls.map(({ id }) => ({ role: 'tool', callId: id, text: 'ok' }));
  return [...history, message, ...(results as Message[])];
}

export async function failure(work: Promise<unknown>) {
  const outcome = await work.catch((error) => error);
  if (outcome instanceof ModelError) return outcome;
  throw new Error(`Expected a ModelError, but got ${outcome}`, { cause: outcome });
}

export function refusal(status: number, message: string, metadata?: object): Step {
  return { status, body: { error: { code: status, message, metadata } } };
}
