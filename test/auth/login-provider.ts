import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider from 'oidc-provider';
import { onTestFinished, vi } from 'vitest';

function makeKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid: 'only' };
}
const signingKey = makeKey();

/** A real OpenID provider on loopback. It ends with the test. */
export async function startProvider({
  rotates = false,
  publishesAnotherKey = false,
  features = {},
  scopes = [] as string[],
  /** The https address at which a proxy shows it. */
  address = '',
  /** As Google's does. By default, only UserInfo gives the address. */
  idTokenHasEmail = false,
  /** By subject, where it is not `SUBJECT@example.com`. */
  emails = {} as Record<string, string>,
  /** That of a second client, `web`, for a server at a public address. */
  webRedirect = 'https://unused.test/callback',
} = {}) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const issuer = address || `http://127.0.0.1:${port}`;
  const client = { issuer, id: 'hamster-test', secret: 'client-secret-value' };

  // It warns that its built-in pages and storage are not for production.
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: client.id,
        client_secret: client.secret,
        application_type: 'native',
        token_endpoint_auth_method: 'client_secret_post',
        redirect_uris: ['http://127.0.0.1/callback'],
        grant_types: ['authorization_code', 'refresh_token'],
      },
      {
        client_id: 'web',
        client_secret: client.secret,
        token_endpoint_auth_method: 'client_secret_post',
        redirect_uris: [webRedirect],
      },
    ],
    jwks: { keys: [signingKey] },
    cookies: { keys: ['cookie-key'] },
    features: { revocation: { enabled: true, allowedPolicy: () => true }, ...features },
    scopes: ['openid', 'offline_access', ...scopes],
    pkce: { required: () => true },
    issueRefreshToken: () => true,
    rotateRefreshToken: rotates,
    ...(idTokenHasEmail && { conformIdTokenClaims: false }),
    claims: { email: ['email', 'email_verified'], profile: ['name'] },
    ttl: {
      AccessToken: 600,
      Grant: 600,
      IdToken: 600,
      Interaction: 600,
      RefreshToken: 600,
      Session: 600,
    },
    findAccount: (_: unknown, sub: string) => ({
      accountId: sub,
      claims: () => ({
        sub,
        email: emails[sub] ?? `${sub}@example.com`,
        email_verified: sub !== 'unverified',
      }),
    }),
  });
  warn.mockRestore();
  const refreshTokens: string[] = [];
  provider.on('refresh_token.saved', (token: any) => refreshTokens.push(token.jti));

  provider.proxy = address !== '';
  const answer = provider.callback();
  server.on('request', (request, response) => {
    request.headers['x-forwarded-proto'] = 'https';
    if (!publishesAnotherKey || request.url !== '/jwks') return answer(request, response);
    const { kty, n, e, kid } = makeKey();
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ keys: [{ kty, n, e, kid }] }));
  });
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);

  const findToken = () => provider.RefreshToken.find(refreshTokens.at(-1));
  return {
    client,
    port,
    close,
    refreshTokens,
    findAccessToken: (token: string) => provider.AccessToken.find(token),
    isGranted: async () => (await findToken()) !== undefined,
    endGrant: async () => (await findToken()).destroy(),
    variables: {
      HAMSTER_LOGIN_ISSUER: issuer,
      HAMSTER_LOGIN_CLIENT_ID: client.id,
      HAMSTER_LOGIN_CLIENT_SECRET: client.secret,
    },
  };
}

/** Goes through the provider's pages as a person would. Gives the address that they end at. */
export async function signIn(start: URL, { user = 'tester', denies = false, load = fetch } = {}) {
  const cookies = new Map<string, string>();
  const forms = [`prompt=login&login=${user}&password=any`, 'prompt=consent'];
  let url = start;
  while (url.origin === start.origin) {
    const isForm = url.pathname.startsWith('/interaction/');
    const body = isForm && !denies ? new URLSearchParams(forms.shift()) : undefined;
    const response = await load(isForm && denies ? `${url}/abort` : url, {
      method: body ? 'POST' : 'GET',
      body,
      headers: { cookie: [...cookies.values()].join('; ') },
      redirect: 'manual',
    });
    for (const [cookie] of response.headers.getSetCookie().map((line) => line.split(';'))) {
      cookies.set(cookie.split('=')[0], cookie);
    }
    const location = response.headers.get('location');
    if (!location) throw new Error(`The provider stopped with: ${await response.text()}`);
    url = new URL(location, url);
  }
  return url;
}
