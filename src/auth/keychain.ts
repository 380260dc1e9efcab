import { type ExecFileException, execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import * as z from 'zod';
import { count, describeExit, headline } from '../platform/wording.ts';
import type { AuthContext } from './auth-context.ts';

export type KeychainCall =
  | { method: 'getPassword' | 'deletePassword'; account: string }
  | { method: 'setPassword'; account: string; secret: string };

/** `problem` completes the sentence "The keychain …". */
export type KeychainAnswer = { ok: true; secret?: string } | { ok: false; problem: string };

/** Unless it is told which store to use, the library falls back to one that a reboot wipes. */
const CALLER = `
  const { library, method, account, secret } = JSON.parse(fs.readFileSync(0, 'utf8'));
  try {
    const { Entry } = require(library);
    const entry = new Entry('hamster', account, { linux: { store: 'secret-service' } });
    const result = entry[method](secret);
    console.log(JSON.stringify(typeof result === 'string' ? { secret: result } : {}));
  } catch ({ code, message }) {
    console.log(JSON.stringify({ error: { code, message } }));
  }
`;

const replySchema = z.object({
  secret: z.string().optional(),
  error: z.object({ code: z.string().optional(), message: z.string() }).optional(),
});

/**
 * Makes one call to the system keychain, in a process of its own. A native call that hangs can
 * be neither cancelled nor left behind, since Node waits for it at exit; a process can be killed.
 * The secret travels on pipes, never as an argument.
 */
export function callKeychain(
  { settings, env }: AuthContext,
  call: KeychainCall,
): Promise<KeychainAnswer> {
  if (settings.keychain === 'off') {
    return Promise.resolve({ ok: false, problem: 'is turned off in your settings' });
  }
  const library = createRequire(import.meta.url).resolve('@napi-rs/keyring');
  const seconds = settings.keychainTimeout;

  return new Promise((resolve) => {
    const child = execFile(
      process.execPath,
      ['--eval', CALLER],
      { env, cwd: dirname(library), timeout: Math.round(seconds * 1000), killSignal: 'SIGKILL' },
      (error, output) => {
        process.off('exit', stop);
        const problem = `did not answer within ${count(seconds, 'second')}`;
        resolve(error?.killed ? { ok: false, problem } : readReply(output, error));
      },
    );
    const stop = (): void => void child.kill('SIGKILL');
    process.once('exit', stop);
    // A child that dies before it reads is reported through the callback above.
    child.stdin?.on('error', () => {}).end(JSON.stringify({ library, ...call }));
  });
}

function readReply(output: string, failure: ExecFileException | null): KeychainAnswer {
  let reply: z.infer<typeof replySchema>;
  try {
    reply = replySchema.parse(JSON.parse(output));
  } catch {
    return { ok: false, problem: `could not be called (${whyNoReply(failure)})` };
  }

  const { secret, error } = reply;
  if (!error) return { ok: true, secret };
  if (error.code === 'NoStorageAccess') return { ok: false, problem: 'is locked' };
  if (error.code === 'PlatformFailure') return { ok: false, problem: 'is not available' };
  return { ok: false, problem: `failed (${headline(error.message)})` };
}

/** What the process printed is left out, since it may repeat the secret. */
function whyNoReply(failure: ExecFileException | null): string {
  if (!failure) return 'its helper gave no reply';
  const { code = null, signal } = failure;
  if (typeof code === 'string') return `its helper did not start: ${code}`;
  return `its helper ${describeExit(code, signal)}`;
}
