/** The ways to a key that an editor can offer. A key itself never crosses the protocol. */

import { type AuthMethod, type ClientCapabilities, RequestError } from '@agentclientprotocol/sdk';
import { connectIfAble, missingKey } from '../../agent/connect.ts';
import { type Dialogue, unattendedDialogue } from '../../operations/dialogue.ts';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import type { Setup } from '../../workspace/setup.ts';

const IN_TERMINAL: AuthMethod = {
  type: 'terminal',
  id: 'terminal',
  name: 'Set up in a terminal',
  description: 'Choose a provider or a model server on this machine, or paste an API key.',
  args: ['--set-key'],
};

const IN_BROWSER: AuthMethod = {
  id: 'browser',
  name: 'Get a key from OpenRouter',
  description: 'Opens your browser, and stores the key that OpenRouter makes.',
};

const STORED: AuthMethod = {
  id: 'stored-key',
  name: 'Use the stored key',
  description: 'Run `hamster set-key` in a terminal first.',
};

export function authMethodsFor({ auth }: ClientCapabilities): AuthMethod[] {
  return [...(auth?.terminal ? [IN_TERMINAL] : []), IN_BROWSER, STORED];
}

export async function keyRequired(setup: Setup): Promise<RequestError> {
  const { hint } = await missingKey(setup);
  return RequestError.authRequired(undefined, `Hamster has no key yet. ${hint}`);
}

export async function authenticate(
  methodId: string,
  setup: Setup,
  { say, signal }: Pick<Dialogue, 'say' | 'signal'>,
): Promise<void> {
  if (methodId === IN_BROWSER.id) {
    const { setKeyInBrowser } = await import('../../operations/keys.ts');
    await setKeyInBrowser(setup, unattendedDialogue(say, signal));
  } else if (methodId !== STORED.id) {
    const hint = `The methods are ${IN_BROWSER.id} and ${STORED.id}.`;
    throw new UsageError(`There is no method "${headline(methodId)}".`, hint);
  }
  if (!(await connectIfAble(setup))) throw await keyRequired(setup);
}
