/** Variables at rest. Each value is sealed to its environment and its name, and opens nowhere else. */

import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { AuthContext } from '../../auth/auth-context.ts';
import { readSecret, saveSecret } from '../../auth/secret-store.ts';
import { HamsterError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import { listSome } from '../../platform/wording.ts';
import { environmentsFolder } from '../store/database.ts';
import { checkRoom, sizeOf, type VariableValues } from './paste.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export interface SealedVariable {
  name: string;
  size: number;
  /** The nonce, the tag and the ciphertext, in base64. */
  box: string;
  /** The environment's revision that gave it this value. Absent if that is the first. */
  revision?: number;
}

/** An environment, by its id. */
export interface VariableOwner {
  id: string;
  variables: SealedVariable[];
}

/** The environment's variables with these among them. A value that has not changed keeps its box. */
export function sealVariables(
  key: Buffer,
  environment: VariableOwner,
  given: VariableValues,
): SealedVariable[] {
  const all = new Map(environment.variables.map((variable) => [variable.name, variable]));
  for (const [name, value] of Object.entries(given)) {
    const earlier = all.get(name);
    if (earlier && unseal(key, environment.id, earlier) === value) continue;
    all.set(name, seal(key, environment.id, name, value));
  }
  checkRoom([...all.values()].map(({ size }) => size));
  return [...all.values()];
}

export function openVariables(
  key: Buffer | undefined,
  { id, variables }: VariableOwner,
): VariableValues {
  const opened = variables.map((each) => [each.name, key && unseal(key, id, each)] as const);
  const lost = opened.flatMap(([name, value]) => (value === undefined ? [name] : []));
  if (lost.length === 0) return Object.fromEntries(opened) as VariableValues;
  throw new HamsterError(`${listSome(lost)} cannot be decrypted with the key at hand.`, {
    hint: `If they were saved under ${KEY_VARIABLE}, set it as it was. Otherwise paste them again.`,
  });
}

function seal(key: Buffer, owner: string, name: string, value: string): SealedVariable {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(`${owner}/${name}`));
  const text = Buffer.concat([cipher.update(value), cipher.final()]);
  const box = Buffer.concat([nonce, cipher.getAuthTag(), text]).toString('base64');
  return { name, size: sizeOf(name, value), box };
}

/** Undefined if the key is another, or the box was changed. */
function unseal(key: Buffer, owner: string, { name, box }: SealedVariable): string | undefined {
  const bytes = Buffer.from(box, 'base64');
  const [nonce, rest] = [bytes.subarray(0, NONCE_BYTES), bytes.subarray(NONCE_BYTES)];
  try {
    const decipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(`${owner}/${name}`)).setAuthTag(rest.subarray(0, TAG_BYTES));
    return Buffer.concat([decipher.update(rest.subarray(TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

// The one key under which all environments' variables are encrypted.

const KEY_VARIABLE = 'HAMSTER_ENCRYPTION_KEY';

const NAME = "key to environments' variables";
const KEY_BYTES = 32;
const MAKE_ONE = '`openssl rand -base64 32` makes one';
const REMEDY = `Set ${KEY_VARIABLE} to a new key (${MAKE_ONE}), and paste the variables again.`;

export interface KeyContext extends AuthContext {
  /** By default, the variable's. Without either, the key is made and kept with the other secrets. */
  key?: string | undefined;
}

export async function findKey(context: KeyContext): Promise<Buffer | undefined> {
  const given = (context.key ?? (context.env ?? process.env)[KEY_VARIABLE])?.trim();
  const secret = given || (await readSecret(context, NAME, REMEDY))?.secret;
  return secret === undefined ? undefined : deriveKey(secret);
}

/** A key that is only locked away is an error, and is never replaced. */
export function findOrMakeKey(context: KeyContext): Promise<{ key: Buffer; notice?: string }> {
  const lock = join(environmentsFolder(context.folders), 'key.lock');
  return withLock(lock, { subject: `The ${NAME}` }, async () => {
    const key = await findKey(context);
    if (key) return { key };
    const secret = randomBytes(KEY_BYTES).toString('base64');
    const { notice } = await saveSecret(context, NAME, secret);
    return { key: deriveKey(secret), notice };
  });
}

function deriveKey(secret: string): Buffer {
  if (secret.length < KEY_BYTES) {
    throw new HamsterError(`${KEY_VARIABLE} is too short to be a key.`, {
      hint: `It needs at least ${KEY_BYTES} random characters: ${MAKE_ONE}.`,
    });
  }
  return Buffer.from(hkdfSync('sha256', secret, '', 'hamster variables', KEY_BYTES));
}
