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
