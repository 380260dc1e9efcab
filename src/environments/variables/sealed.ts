/** Variables at rest. Each value is sealed to its environment and its name, and opens nowhere else. */

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { HamsterError } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import { KEY_VARIABLE } from './key.ts';
import { checkRoom, sizeOf, type Variables } from './paste.ts';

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
export interface Holder {
  id: string;
  variables: SealedVariable[];
}

/** The holder's variables with these among them. A value that has not changed keeps its box. */
export function sealVariables(key: Buffer, holder: Holder, given: Variables): SealedVariable[] {
  const all = new Map(holder.variables.map((variable) => [variable.name, variable]));
  for (const [name, value] of Object.entries(given)) {
    const earlier = all.get(name);
    if (earlier && unseal(key, holder.id, earlier) === value) continue;
    all.set(name, seal(key, holder.id, name, value));
  }
  checkRoom([...all.values()].map(({ size }) => size));
  return [...all.values()];
}

export function openVariables(key: Buffer | undefined, { id, variables }: Holder): Variables {
  const opened = variables.map((each) => [each.name, key && unseal(key, id, each)] as const);
  const lost = opened.flatMap(([name, value]) => (value === undefined ? [name] : []));
  if (lost.length === 0) return Object.fromEntries(opened) as Variables;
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
