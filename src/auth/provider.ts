import * as oidc from 'openid-client';
import { HamsterError } from '../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../platform/network.ts';
import { printableLine } from '../platform/printable.ts';
import type { LoginClient } from './login-client.ts';
import { errorCode, explainFailure } from './provider-failure.ts';
import { type Browser, CALLBACK_PATH, cancelled, visit } from './redirect.ts';

const REQUEST_TIMEOUT_SECONDS = 15;

export interface Identity {
  issuer: string;
  /** What identifies the person. An email address can change hands. */
  subject: string;
  name?: string | undefined;
  /** Only one that the provider has verified. */
  email?: string | undefined;
}

export interface Grant {
  identity: Identity;
  idToken: string;
  refreshToken: string;
}

/** The code flow with PKCE, a state and a nonce. The ID token's signature is verified too. */
export async function authorize(client: LoginClient, browser: Browser): Promise<Grant> {
  const provider = await discover(client, browser.signal);
  const checks = {
    pkceCodeVerifier: oidc.randomPKCECodeVerifier(),
    expectedState: oidc.randomState(),
    expectedNonce: oidc.randomNonce(),
  };
  const request = {
    ...askForRefreshToken(provider),
    state: checks.expectedState,
    nonce: checks.expectedNonce,
    code_challenge: await oidc.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
    code_challenge_method: 'S256',
  };
  const returned = await visit(browser, (port) =>
    oidc.buildAuthorizationUrl(provider, {
      ...request,
      redirect_uri: `http://127.0.0.1:${port}${CALLBACK_PATH}`,
    }),
  );

  try {
    return toGrant(await oidc.authorizationCodeGrant(provider, returned, checks));
  } catch (error) {
    throw explainFailure(error, client, browser.signal);
  }
}

/** A new ID token, or undefined if the grant was revoked or has expired. */
export async function refresh(
  client: LoginClient,
  refreshToken: string,
  signal: AbortSignal,
): Promise<Grant | undefined> {
  const provider = await discover(client, signal);
  try {
    return toGrant(await oidc.refreshTokenGrant(provider, refreshToken), refreshToken);
  } catch (error) {
    if (errorCode(error) === 'invalid_grant') return undefined;
    throw explainFailure(error, client, signal);
  }
}

export async function revoke(
  client: LoginClient,
  refreshToken: string,
  signal: AbortSignal,
): Promise<void> {
  const provider = await discover(client, signal);
  try {
    await oidc.tokenRevocation(provider, refreshToken);
  } catch (error) {
    // Google answers so when the token is already dead.
    if (errorCode(error) !== 'invalid_token') throw explainFailure(error, client, signal);
  }
}

export async function discover(
  client: LoginClient,
  signal: AbortSignal,
): Promise<oidc.Configuration> {
  const issuer = new URL(client.issuer);
  const execute = [oidc.enableNonRepudiationChecks];
  if (issuer.protocol === 'http:') {
    if (!['127.0.0.1', '[::1]', 'localhost'].includes(issuer.hostname)) {
      throw new HamsterError(`Hamster will not log in at ${issuer.origin} without encryption.`, {
        hint: 'Give `login.issuer` an https address.',
      });
    }
    execute.push(oidc.allowInsecureRequests);
  }

  const cancellableFetch: oidc.CustomFetch = (url, options) => {
    const signals = options.signal ? [signal, options.signal] : [signal];
    return networkFetch(url, { ...options, signal: AbortSignal.any(signals) } as RequestInit);
  };
  try {
    return await oidc.discovery(issuer, client.id, client.secret, undefined, {
      execute,
      timeout: REQUEST_TIMEOUT_SECONDS,
      [oidc.customFetch]: cancellableFetch,
    });
  } catch (cause) {
    if (signal.aborted) throw cancelled();
    const { message, hint } = explainNetworkFailure(cause, issuer) ?? {
      message: `No login provider answered at ${printableLine(client.issuer)}.`,
      hint: 'Check your connection and the `login.issuer` setting.',
    };
    throw new HamsterError(message, { hint, cause });
  }
}

/** The standard asks by a scope. Google refuses that scope and has a parameter of its own. */
function askForRefreshToken(provider: oidc.Configuration): Record<string, string> {
  const scope = 'openid email profile';
  return provider.serverMetadata().scopes_supported?.includes('offline_access')
    ? { prompt: 'consent', scope: `${scope} offline_access` }
    : { prompt: 'consent', scope, access_type: 'offline' };
}

function toGrant(
  tokens: oidc.TokenEndpointResponse & oidc.TokenEndpointResponseHelpers,
  earlierRefreshToken?: string,
): Grant {
  const claims = tokens.claims();
  const refreshToken = tokens.refresh_token ?? earlierRefreshToken;
  if (!claims || !tokens.id_token || !refreshToken) {
    throw new HamsterError(`The provider gave no ${refreshToken ? 'ID' : 'refresh'} token.`, {
      hint: 'Allow the client to use refresh tokens and the `openid` scope.',
    });
  }

  return { identity: identityIn(claims), idToken: tokens.id_token, refreshToken };
}

/** The claims must be those of a verified ID token. */
export function identityIn(claims: oidc.IDToken): Identity {
  const text = (claim: unknown): string | undefined =>
    typeof claim === 'string' ? claim : undefined;
  const email = claims.email_verified === true ? text(claims.email) : undefined;
  return { issuer: claims.iss, subject: claims.sub, name: text(claims.name), email };
}
