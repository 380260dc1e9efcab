import type { AuthContext } from '../../auth/auth-context.ts';
import { logIn, logOut } from '../../auth/login.ts';
import type { LoginClient } from '../../auth/login-client.ts';
import { findLoginClient, isGoogle } from '../../auth/login-client.ts';
import type { Identity, LoginOptions } from '../../auth/provider.ts';
import { CALLBACK_PATH } from '../../auth/redirect.ts';
import { saveUserSetting } from '../../config/save-settings.ts';
import { HamsterError } from '../../platform/errors.ts';
import { printableLine } from '../../platform/printable.ts';
import type { Dialogue } from '../dialogue.ts';
import { browserOf } from './browser.ts';

const GOOGLE_STEPS = `Google needs a registered OAuth client, and this build of Hamster has none. To make one:
  1. Open https://console.cloud.google.com/auth/clients and choose or create a project.
  2. Fill in the consent screen, and add yourself as a test user.
  3. Create a client of the type "Desktop app".`;

export async function login(
  context: AuthContext,
  dialogue: Dialogue,
  options?: LoginOptions,
): Promise<void> {
  const known = findLoginClient(context.settings);
  const client = known ?? (await askForClient(context.settings.login.issuer, dialogue));
  const { identity, notice } = await logIn(context, client, browserOf(context, dialogue), options);
  dialogue.say(`Logged in as ${describeIdentity(identity)}.`);
  if (notice) dialogue.say(notice);

  // Only now is the client known to work. A mistyped one must not be offered again.
  if (!known) {
    const notes = [
      ...saveUserSetting(context.folders, 'login.clientSecret', client.secret ?? null),
      ...saveUserSetting(context.folders, 'login.clientId', client.id),
    ];
    for (const note of notes) dialogue.say(note);
    dialogue.say('Saved the client in your settings.');
  }
}

export async function logout(context: AuthContext, dialogue: Dialogue): Promise<void> {
  const ended = await logOut(context, dialogue.signal);
  dialogue.say(ended ? 'Logged out.' : 'You are not logged in.');
  for (const notice of ended?.notices ?? []) dialogue.say(notice);
  dialogue.say('A stored API key stays until you run `hamster set-key --remove`.');
}

export function describeIdentity({ name, email, subject }: Identity): string {
  return printableLine(name && email ? `${name} <${email}>` : (email ?? name ?? subject));
}

async function askForClient(issuer: string, dialogue: Dialogue): Promise<LoginClient> {
  const redirect = `http://127.0.0.1${CALLBACK_PATH}`;
  const otherSteps = `Register a native OAuth client at ${printableLine(issuer)} that redirects to ${redirect}, on any port.`;
  dialogue.say(isGoogle(issuer) ? GOOGLE_STEPS : otherSteps);

  const id = (await dialogue.ask('Client id'))?.trim();
  const secret = id && (await dialogue.ask('Client secret', { secret: true }));
  if (id && secret !== undefined) return { issuer, id, secret: secret.trim() || undefined };
  throw new HamsterError('No OAuth client was given, so there is no login. Nothing was stored.', {
    hint: 'Run `hamster login` again, or set HAMSTER_LOGIN_CLIENT_ID and HAMSTER_LOGIN_CLIENT_SECRET.',
  });
}
