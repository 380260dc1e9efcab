import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { replaceFile } from '../platform/durable-file.ts';
import { explain, HamsterError } from '../platform/errors.ts';
import { parseStored, readStored } from '../platform/stored-json.ts';
import type { AuthContext } from './auth-context.ts';
import type { LoginClient } from './login-client.ts';
import type { Identity, LoginOptions, LoginProof } from './provider.ts';
import type { Browser } from './redirect.ts';
import { readSecret, removeSecret, type SavedSecret, saveSecret } from './secret-store.ts';

const SECRET_NAME = 'login token';
const LOG_IN_AGAIN = 'Run `hamster login` again.';

const identitySchema = z.object({
  format: z.literal(1),
  identity: z.object({
    issuer: z.string(),
    subject: z.string(),
    name: z.string().optional(),
    email: z.string().optional(),
  }),
});

/** The token is kept with its client, so no later setting can send it to another provider. */
const credentialSchema = z.object({
  format: z.literal(1),
  client: z.object({ issuer: z.string(), id: z.string(), secret: z.string().optional() }),
  refreshToken: z.string(),
});
type LoginCredential = z.infer<typeof credentialSchema>;

/** Who logged in last. It asks neither the keychain nor the provider. */
export function storedIdentity(context: AuthContext): Identity | undefined {
  return readStored(identityFile(context), identitySchema)?.identity;
}

/** Nothing is stored unless every check has passed. */
export async function logIn(
  context: AuthContext,
  client: LoginClient,
  browser: Browser,
  options?: LoginOptions,
): Promise<{ identity: Identity; notice: string | undefined }> {
  const { authorize } = await import('./provider.ts');
  const { identity, refreshToken } = await authorize(client, browser, options);
  const { notice } = await saveCredential(context, { format: 1, client, refreshToken });
  replaceFile(identityFile(context), JSON.stringify({ format: 1, identity }));
  return { identity, notice };
}

/** A newly verified ID token, to show to a server. Undefined if the login has ended or never was. */
export async function refreshLogin(
  context: AuthContext,
  signal: AbortSignal,
): Promise<(LoginProof & { identity: Identity }) | undefined> {
  const known = storedIdentity(context);
  const credential = known && (await readCredential(context));
  if (!credential) return undefined;

  const { refresh } = await import('./provider.ts');
  const grant = await refresh(credential.client, credential.refreshToken, signal);
  if (!grant) return undefined;
  if (grant.identity.subject !== known.subject) {
    throw new HamsterError('The provider answered for another person.', { hint: LOG_IN_AGAIN });
  }
  if (grant.refreshToken !== credential.refreshToken) {
    await saveCredential(context, { ...credential, refreshToken: grant.refreshToken });
  }
  return { identity: grant.identity, idToken: grant.idToken, accessToken: grant.accessToken };
}

/** Forgets the login even if it cannot be revoked; a notice then says so. Undefined if none. */
export async function logOut(
  context: AuthContext,
  signal: AbortSignal,
): Promise<{ notices: string[] } | undefined> {
  const notices: string[] = [];
  try {
    const credential = await readCredential(context);
    if (!credential && !storedIdentity(context)) return undefined;
    const { revoke } = await import('./provider.ts');
    if (credential) await revoke(credential.client, credential.refreshToken, signal);
  } catch (error) {
    if (signal.aborted) throw error;
    const advice = "Remove Hamster's access in your account at the provider.";
    notices.push(`The login could not be revoked. ${explain(error).message} ${advice}`);
  }

  fs.rmSync(identityFile(context), { force: true });
  const left = (await removeSecret(context, SECRET_NAME))?.notice;
  return { notices: left ? [...notices, left] : notices };
}

async function readCredential(context: AuthContext): Promise<LoginCredential | undefined> {
  const stored = await readSecret(context, SECRET_NAME, LOG_IN_AGAIN);
  return stored && parseStored(stored.secret, credentialSchema, `The ${SECRET_NAME}`);
}

function saveCredential(context: AuthContext, credential: LoginCredential): Promise<SavedSecret> {
  return saveSecret(context, SECRET_NAME, JSON.stringify(credential));
}

function identityFile({ folders }: AuthContext): string {
  return join(folders.config, 'login.json');
}
