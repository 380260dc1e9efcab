/** The OAuth login to one server. The SDK finds the provider, registers Hamster and trades the code. */

import { randomUUID } from 'node:crypto';
import type {
  AuthOptions,
  FetchLike,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { auth, extractWWWAuthenticateParams } from '@modelcontextprotocol/client';
import type { AuthContext } from '../../auth/auth-context.ts';
import { type Browser, CALLBACK_PATH, cancelled, visit } from '../../auth/redirect.ts';
import type { SavedSecret } from '../../auth/secret-store.ts';
import { HamsterError } from '../../platform/errors.ts';
import { explainNetworkFailure, type NetworkFailure } from '../../platform/network.ts';
import { describeCause, SILENT } from './failure.ts';
import { addressOf, boundedFetch } from './links.ts';
import { hasOwnAuthorization, type WebEntry } from './server-entry.ts';
import { type McpGrant, StoredLogin } from './stored-login.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Nothing is stored unless the whole login succeeds. */
export async function logIn(
  entry: WebEntry,
  context: AuthContext,
  browser: Browser,
): Promise<SavedSecret> {
  const address = addressOf(entry);
  if (hasOwnAuthorization(entry)) {
    throw new HamsterError(`The MCP server ${entry.name} has an Authorization header.`, {
      hint: 'Remove that header to use a login instead.',
    });
  }
  // The SDK passes over a request that fails while it looks for the provider, and guesses on.
  let blocked: NetworkFailure | undefined;
  const fetchFn: FetchLike = (url, init) => {
    const timeUp = AbortSignal.timeout(context.settings.mcp.timeout * 1000);
    const signal = AbortSignal.any([browser.signal, timeUp]);
    return boundedFetch()(url, { ...init, signal }).catch((error) => {
      blocked ??= explainNetworkFailure(error, url);
      throw error;
    });
  };

  let hint: string | undefined;
  try {
    requireSafe(address);
    const refusal = await probe(entry, fetchFn);
    if (refusal.ok) hint = 'It answers without a login, so it may have none.';
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
    const wanted = entry.oauth?.scope ?? scope;
    const options = { serverUrl: address, resourceMetadataUrl, scope: wanted, fetchFn };
    const grant = await authorize(new PendingLogin(entry), options, browser);
    return await new StoredLogin(entry, context).save(grant);
  } catch (cause) {
    if (browser.signal.aborted) throw cancelled();
    if (cause instanceof HamsterError) throw cause;
    const gist = blocked?.message ?? describeCause(cause);
    hint = blocked?.hint ?? hint;
    if (/registration/i.test(gist)) {
      hint ??= `Register a client that redirects to http://127.0.0.1${CALLBACK_PATH}, on any port, and add the server with --client-id.`;
    }
    throw new HamsterError(`The login to ${entry.name} failed: ${gist}`, { hint, cause });
  }
}

/** A server's refusal of a request says where to log in, and for which scopes. */
async function probe({ type, url, headers }: WebEntry, fetchFn: FetchLike): Promise<Response> {
  const ping = JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' });
  const accept = 'application/json, text/event-stream';
  const response = await fetchFn(url, {
    ...(type === 'http' && { method: 'POST', body: ping }),
    headers: { ...headers, accept, 'content-type': 'application/json' },
    redirect: 'manual',
  });
  await response.body?.cancel();
  return response;
}

async function authorize(
  login: PendingLogin,
  options: AuthOptions,
  browser: Browser,
): Promise<McpGrant> {
  const { searchParams: answer } = await visit(browser, async (port) => {
    login.redirectUrl = `http://127.0.0.1:${port}${CALLBACK_PATH}`;
    await auth(login, options);
    return requireSafe(login.page as URL);
  });
  if (answer.get('state') !== login.state()) throw new Error('the answer is for another login');
  const authorizationCode = answer.get('code');
  if (!authorizationCode) {
    throw new Error(answer.get('error_description') ?? answer.get('error') ?? 'no code came back');
  }
  await auth(login, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined });
  return login.grant();
}

/** A token must not travel in the clear, and a browser must not be handed `file:` or the like. */
function requireSafe(address: URL): URL {
  const { protocol, hostname, host } = address;
  if (protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostname))) return address;
  throw new Error(`${protocol}//${host} is not an https address`);
}

/** What the SDK keeps between the two halves of one login. It is all in memory. */
class PendingLogin implements OAuthClientProvider {
  readonly sdkLogger = SILENT;
  redirectUrl = '';
  page: URL | undefined;

  private readonly nonce = randomUUID();
  private client: StoredOAuthClientInformation | undefined;
  private discovery: OAuthDiscoveryState | undefined;
  private resource: string | undefined;
  private verifier = '';
  private granted: StoredOAuthTokens | undefined;

  constructor({ oauth }: WebEntry) {
    if (oauth?.clientId) {
      this.client = { client_id: oauth.clientId, client_secret: oauth.clientSecret };
    }
  }

  get clientMetadata(): OAuthClientProvider['clientMetadata'] {
    return {
      client_name: 'Hamster',
      redirect_uris: [this.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    };
  }

  state = (): string => this.nonce;
  tokens = (): undefined => undefined;
  codeVerifier = (): string => this.verifier;
  clientInformation = (): StoredOAuthClientInformation | undefined => this.client;
  discoveryState = (): OAuthDiscoveryState | undefined => this.discovery;

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.client = client;
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.discovery = discovery;
  }

  saveResourceUrl(resource: string): void {
    this.resource = resource;
  }

  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }

  redirectToAuthorization(page: URL): void {
    this.page = page;
  }

  saveTokens(tokens: StoredOAuthTokens): void {
    this.granted = tokens;
  }

  grant(): McpGrant {
    const { client, discovery, granted, resource } = this;
    if (!client || !discovery || !granted) throw new Error('the provider gave no token');
    const tokens = { accessToken: granted.access_token, refreshToken: granted.refresh_token };
    return { format: 1, provider: discovery.authorizationServerUrl, resource, client, ...tokens };
  }
}
