import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { type ProgramExit, startProgram } from '../platform/program.ts';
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
export async function callKeychain(
  { settings, env }: AuthContext,
  call: KeychainCall,
): Promise<KeychainAnswer> {
  if (settings.keychain === 'off') {
    return { ok: false, problem: 'is turned off in your settings' };
  }
  const library = createRequire(import.meta.url).resolve('@napi-rs/keyring');
  const seconds = settings.keychainTimeout;

  const { child, ended } = startProgram(process.execPath, ['--eval', CALLER], {
    env,
    cwd: dirname(library),
    timeout: Math.round(seconds * 1000),
    killSignal: 'SIGKILL',
  });
  const stop = (): void => void child.kill('SIGKILL');
  process.once('exit', stop);
  child.stderr.resume();
  child.stdin.end(JSON.stringify({ library, ...call }));
  const [output, exit] = await Promise.all([text(child.stdout).catch(() => ''), ended]);
  process.off('exit', stop);
  const problem = `did not answer within ${count(seconds, 'second')}`;
  return child.killed ? { ok: false, problem } : readReply(output, exit);
}

function readReply(output: string, exit: ProgramExit): KeychainAnswer {
  let reply: z.infer<typeof replySchema>;
  try {
    reply = replySchema.parse(JSON.parse(output));
  } catch {
    return { ok: false, problem: `could not be called (${whyNoReply(exit)})` };
  }

  const { secret, error } = reply;
  if (!error) return { ok: true, secret };
  if (error.code === 'NoStorageAccess') return { ok: false, problem: 'is locked' };
  if (error.code === 'PlatformFailure') return { ok: false, problem: 'is not available' };
  return { ok: false, problem: `failed (${headline(error.message)})` };
}

/** What the process printed is left out, since it may repeat the secret. */
function whyNoReply({ status, killedBy, error }: ProgramExit): string {
  if (status === 0) return 'its helper gave no reply';
  if (error) return `its helper did not start: ${(error as NodeJS.ErrnoException).code}`;
  return `its helper ${describeExit(status, killedBy)}`;
}
