import * as oidc from 'openid-client';
import { HamsterError } from '../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../platform/network.ts';
import { printableLine } from '../platform/printable.ts';
import { headline } from '../platform/wording.ts';
import { isGoogle, type LoginClient } from './login-client.ts';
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

/** What a server is shown, to learn who someone is. */
export interface LoginProof {
  idToken: string;
  /** Only where the ID token has no address, which the server then asks the provider for. */
  accessToken?: string | undefined;
}

export interface LoginGrant extends LoginProof {
  identity: Identity;
  refreshToken: string;
}

export interface LoginOptions {
  /** Has the provider ask who is there, though it knows the browser. */
  switchesAccount?: boolean | undefined;
}

/** The code flow with PKCE, a state and a nonce. The ID token's signature is verified too. */
export async function authorize(
  client: LoginClient,
  browser: Browser,
  { switchesAccount }: LoginOptions = {},
): Promise<LoginGrant> {
  const provider = await discover(client, browser.signal);
  const checks = {
    pkceCodeVerifier: oidc.randomPKCECodeVerifier(),
    expectedState: oidc.randomState(),
    expectedNonce: oidc.randomNonce(),
  };
  const request = {
    ...askForRefreshToken(provider),
    prompt: switchesAccount ? `${accountPrompt(client.issuer)} consent` : 'consent',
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
    return await toGrant(provider, await oidc.authorizationCodeGrant(provider, returned, checks));
  } catch (error) {
    throw explainFailure(error, client, browser.signal);
  }
}

/** A new ID token, or undefined if the grant was revoked or has expired. */
export async function refresh(
  client: LoginClient,
  refreshToken: string,
  signal: AbortSignal,
): Promise<LoginGrant | undefined> {
  const provider = await discover(client, signal);
  try {
    return await toGrant(
      provider,
      await oidc.refreshTokenGrant(provider, refreshToken),
      refreshToken,
    );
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

/** The standard asks by a scope, and Google by a parameter. Both also need `prompt=consent`. */
function askForRefreshToken(provider: oidc.Configuration): Record<string, string> {
  const scope = 'openid email profile';
  return provider.serverMetadata().scopes_supported?.includes('offline_access')
    ? { scope: `${scope} offline_access` }
    : { scope, access_type: 'offline' };
}

/** `login` is the prompt that providers must know. Google alone has only its chooser. */
export function accountPrompt(issuer: string): string {
  return isGoogle(issuer) ? 'select_account' : 'login';
}

async function toGrant(
  provider: oidc.Configuration,
  tokens: oidc.TokenEndpointResponse & oidc.TokenEndpointResponseHelpers,
  earlierRefreshToken?: string,
): Promise<LoginGrant> {
  const claims = tokens.claims();
  const refreshToken = tokens.refresh_token ?? earlierRefreshToken;
  if (!claims || !tokens.id_token || !refreshToken) {
    throw new HamsterError(`The provider gave no ${refreshToken ? 'ID' : 'refresh'} token.`, {
      hint: 'Allow the client to use refresh tokens and the `openid` scope.',
    });
  }

  const accessToken = verifiedEmailIn(claims) ? undefined : tokens.access_token;
  const identity = await identify(provider, claims, accessToken);
  return { identity, idToken: tokens.id_token, accessToken, refreshToken };
}

/**
 * `claims` must be those of a verified ID token. By the standard, a provider may keep the address
 * out of that, and give it at its UserInfo endpoint. The answer must name the same subject.
 */
export async function identify(
  provider: oidc.Configuration,
  claims: oidc.IDToken,
  accessToken: string | undefined,
): Promise<Identity> {
  const asks =
    accessToken && !verifiedEmailIn(claims) && provider.serverMetadata().userinfo_endpoint;
  const told = asks ? await oidc.fetchUserInfo(provider, accessToken, claims.sub) : claims;
  const name = [claims.name, told.name].find((claim) => typeof claim === 'string');
  return { issuer: claims.iss, subject: claims.sub, name, email: verifiedEmailIn(told) };
}

/** Amazon Cognito's UserInfo says "true" as a string. */
function verifiedEmailIn({ email, email_verified }: Record<string, unknown>): string | undefined {
  const isVerified = email_verified === true || email_verified === 'true';
  return isVerified && typeof email === 'string' ? email : undefined;
}

// What a login provider's refusals and faults mean to the user.

function errorCode(error: unknown): string | undefined {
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
