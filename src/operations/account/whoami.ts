import type { ApiKey } from '../../auth/api-key.ts';
import { describeKeySource, endpointName, findApiKey, requireAddress } from '../../auth/api-key.ts';
import type { AuthContext } from '../../auth/auth-context.ts';
import { refreshLogin, storedIdentity } from '../../auth/login.ts';
import type { Identity } from '../../auth/provider.ts';
import { cancelled } from '../../auth/redirect.ts';
import { describeError } from '../../platform/errors.ts';
import type { Dialogue } from '../dialogue.ts';
import type { KeyCheck } from './keys.ts';
import { askAboutKey } from './keys.ts';
import { describeIdentity } from './login.ts';

type LoginReport =
  | { status: 'none' }
  | { status: 'active' | 'ended'; identity: Identity }
  | { status: 'unchecked'; identity: Identity; reason: string };

type KeyReport =
  | { status: 'none' }
  | { status: 'unreadable'; reason: string }
  | (KeyCheck & { source: ApiKey['source'] });

/** It holds no key or token, and no part of one. */
export interface AccountReport {
  login: LoginReport;
  endpoint: string;
  key: KeyReport;
}

export async function whoami(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const { login, endpoint, key } = await readAccount(context, dialogue.signal);
  dialogue.say(`${describeLogin(login)}\nEndpoint: ${endpoint}\nKey: ${describeKey(key, context)}`);
}

/** Asks the provider and the endpoint whether the login and the key still hold. */
export async function readAccount(
  context: AuthContext,
  signal: AbortSignal,
): Promise<AccountReport> {
  const [login, key] = await Promise.all([
    reportLogin(context, signal),
    reportKey(context, signal),
  ]);
  if (signal.aborted) throw cancelled();
  return { login, endpoint: endpointName(requireAddress(context.settings)), key };
}

async function reportLogin(context: AuthContext, signal: AbortSignal): Promise<LoginReport> {
  const identity = storedIdentity(context);
  if (!identity) return { status: 'none' };
  try {
    const fresh = await refreshLogin(context, signal);
    return fresh ? { status: 'active', identity: fresh.identity } : { status: 'ended', identity };
  } catch (error) {
    return { status: 'unchecked', identity, reason: describeError(error) };
  }
}

async function reportKey(context: AuthContext, signal: AbortSignal): Promise<KeyReport> {
  try {
    const found = await findApiKey(context);
    if (!found) return { status: 'none' };
    return { ...(await askAboutKey(context, found.key, signal)), source: found.source };
  } catch (error) {
    return { status: 'unreadable', reason: describeError(error) };
  }
}

function describeLogin(login: LoginReport): string {
  if (login.status === 'none') return 'Not logged in. Only a team server needs a login.';
  const who = describeIdentity(login.identity);
  switch (login.status) {
    case 'active':
      return `Logged in as ${who}.`;
    case 'ended':
      return `The login of ${who} has ended. Run \`hamster login\`.`;
    case 'unchecked':
      return `Logged in as ${who}, but that could not be checked. ${login.reason}`;
  }
}

function describeKey(key: KeyReport, context: AuthContext): string {
  switch (key.status) {
    case 'none':
      return 'none. Run `hamster set-key` if this endpoint needs one.';
    case 'unreadable':
      return key.reason;
    case 'rejected':
      return `from ${describeKeySource(context, key.source)}, and rejected by the endpoint. Replace it.`;
    case 'unchecked':
      return `from ${describeKeySource(context, key.source)}, not checked. ${key.reason}`;
    case 'accepted': {
      const source = describeKeySource(context, key.source);
      if (key.used === undefined) return `from ${source}, and accepted.`;
      const left =
        key.remaining === undefined ? '' : `, $${key.remaining.toFixed(2)} of its limit left`;
      return `from ${source}; $${key.used.toFixed(2)} used${left}.`;
    }
  }
}
