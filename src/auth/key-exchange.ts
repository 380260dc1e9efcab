import { createHash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import { HamsterError } from '../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../platform/network.ts';
import { endpointName } from './api-key.ts';
import { awaitRedirect, type Browser, CALLBACK_PATH, cancelled } from './redirect.ts';

const EXCHANGE_TIMEOUT_MS = 30_000;
const RETRY_HINT = 'Try again, or paste a key into `hamster set-key`.';

const issuedSchema = z.object({ key: z.string() });

/**
 * Has the user make a key in their browser, by OpenRouter's PKCE flow. It has no `state`: a code
 * that someone else supplies is useless because it does not match this call's verifier.
 */
export async function obtainKey(baseUrl: string, browser: Browser): Promise<string> {
  const verifier = randomBytes(32).toString('base64url');
  const page = (more: Record<string, string>): URL => {
    const query = new URLSearchParams({
      ...more,
      code_challenge: createHash('sha256').update(verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    return new URL(`/auth?${query}`, endpointName(baseUrl));
  };

  if (browser.paste) {
    browser.visit(page({ key_label: 'Hamster' }));
    const code = (await browser.paste('Paste the code that the page shows'))?.trim();
    if (!code) throw cancelled();
    return exchange(baseUrl, code, verifier, browser.signal);
  }

  const returned = await awaitRedirect(browser, (port) =>
    page({ callback_url: `http://localhost:${port}${CALLBACK_PATH}` }),
  );
  const code = returned.searchParams.get('code');
  if (!code)
    throw new HamsterError('No key was granted. Nothing was stored.', { hint: RETRY_HINT });
  return exchange(baseUrl, code, verifier, browser.signal);
}

async function exchange(
  baseUrl: string,
  code: string,
  verifier: string,
  signal: AbortSignal,
): Promise<string> {
  const endpoint = endpointName(baseUrl);
  const fail = (problem: string, cause?: unknown): HamsterError =>
    signal.aborted
      ? cancelled()
      : new HamsterError(`${endpoint} ${problem}. Nothing was stored.`, {
          hint: RETRY_HINT,
          cause,
        });

  const response = await networkFetch(`${endpoint}/auth/keys`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ code, code_verifier: verifier, code_challenge_method: 'S256' }),
    redirect: 'error',
    signal: AbortSignal.any([signal, AbortSignal.timeout(EXCHANGE_TIMEOUT_MS)]),
  }).catch((error: unknown) => {
    const blocked = explainNetworkFailure(error, endpoint);
    if (!blocked) throw fail('could not be reached', error);
    const { message, hint } = blocked;
    throw new HamsterError(`${message} Nothing was stored.`, { hint, cause: error });
  });

  const issued = issuedSchema.safeParse(await response.json().catch(() => undefined)).data;
  if (response.status === 403) throw fail('refused the code: it is wrong, used or too old');
  if (!response.ok || !issued) throw fail(`gave no key (HTTP ${response.status})`);
  return issued.key;
}
