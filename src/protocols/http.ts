/** What Hamster's HTTP servers share: listening on a port, and checking a request's token. */

import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { Server } from 'node:http';
import { HamsterError, hasCode } from '../platform/errors.ts';

/** `hint` says how the user can name another port. */
export async function listen(
  server: Server,
  { host, port }: { host: string; port: number },
  hint: string,
): Promise<void> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    if (!hasCode(cause, 'EADDRINUSE', 'EACCES')) throw cause;
    const problem = hasCode(cause, 'EACCES') ? 'is not open to this user' : 'is in use';
    throw new HamsterError(`Port ${port} ${problem}.`, { hint, cause });
  }
}

export function bearerIn(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
}

/**
 * Compares in constant time, so that timing reveals nothing of either secret, not even its length.
 */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
