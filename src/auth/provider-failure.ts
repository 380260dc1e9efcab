/** What a login provider's refusals and faults mean to the user. */

import * as oidc from 'openid-client';
import { HamsterError } from '../platform/errors.ts';
import { explainNetworkFailure } from '../platform/network.ts';
import { printableLine } from '../platform/printable.ts';
import { headline } from '../platform/wording.ts';
import type { LoginClient } from './login-client.ts';
import { cancelled } from './redirect.ts';

export function errorCode(error: unknown): string | undefined {
  if (error instanceof oidc.WWWAuthenticateChallengeError) {
    // A bearer challenge is UserInfo's, and about the token.
    return error.cause[0]?.scheme === 'bearer' ? 'invalid_token' : 'invalid_client';
  }
  const isRefusal =
    error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError;
  return isRefusal ? error.error : undefined;
}

/** No `cause` is kept: the library's errors hold tokens, and `--debug` would print them. */
export function explainFailure(
  error: unknown,
  client: LoginClient,
  signal: AbortSignal,
): HamsterError {
  if (error instanceof HamsterError) return error;
  if (signal.aborted) return cancelled();
  const blocked = explainNetworkFailure(error, client.issuer);
  if (blocked) return new HamsterError(blocked.message, { hint: blocked.hint });

  const { host } = new URL(client.issuer);
  const hint = 'Run `hamster login` to try again.';
  const code = errorCode(error);
  if (code === 'access_denied') return new HamsterError('The login was denied.', { hint });
  if (code === 'invalid_client' || code === 'unauthorized_client' || code === 'invalid_request') {
    return new HamsterError(`${host} did not accept Hamster's OAuth client (${code}).`, {
      hint: 'Check its id and secret: the `login.clientId` and `login.clientSecret` settings.',
    });
  }
  if (code)
    return new HamsterError(`${host} refused (${printableLine(headline(code))}).`, { hint });

  if (error instanceof oidc.ClientError && error.code !== 'OAUTH_TIMEOUT') {
    const detail = error.cause instanceof Error ? error.cause.message : error.message;
    const reason = printableLine(headline(detail, 120));
    return new HamsterError(`The answer could not be verified as ${host}'s: ${reason}.`, { hint });
  }
  return new HamsterError(`${host} could not be reached.`, { hint: 'Check your connection.' });
}
