/** The OAuth tokens for one server, kept with the provider that gave them. */

import { join } from 'node:path';
import {
  type AuthProvider,
  discoverAuthorizationServerMetadata,
  type FetchLike,
  OAuthError,
  OAuthErrorCode,
  refreshAuthorization,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { AuthContext } from '../../auth/auth-context.ts';
import { readSecret, removeSecret, type SavedSecret, saveSecret } from '../../auth/secret-store.ts';
import { HamsterError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import { explainNetworkFailure, networkFetch } from '../../platform/network.ts';
import { parseStored } from '../../platform/stored-json.ts';
import { describeCause } from './failure.ts';
import type { WebEntry } from './server-entry.ts';

const grantSchema = z.object({
  format: z.literal(1),
  provider: z.string(),
  resource: z.string().optional(),
  client: z.object({
    client_id: z.string(),
    client_secret: z.string().optional(),
    token_endpoint_auth_method: z.string().optional(),
  }),
  accessToken: z.string(),
  refreshToken: z.string().optional(),
});

export type McpGrant = z.infer<typeof grantSchema>;

const RENEWAL_MS = 12_000;
const PASSING_TROUBLE: string[] = [
  OAuthErrorCode.ServerError,
  OAuthErrorCode.TemporarilyUnavailable,
];

/** It never opens a browser: only the user's own `login` does. */
export class StoredLogin implements AuthProvider {
  private readonly context: AuthContext;
  private readonly server: string;
  private readonly secretName: string;
  private readonly remedy: string;
  private grant: Promise<McpGrant | undefined> | undefined;

  constructor({ name, url }: WebEntry, context: AuthContext) {
    this.context = context;
    this.server = name;
    // With the address in it, another server that takes the name does not get the token.
    this.secretName = `login for the MCP server ${name} at ${url}`;
    this.remedy = `Run \`hamster mcp login ${name}\`.`;
  }

  async token(): Promise<string | undefined> {
    this.grant ??= this.read();
    return (await this.grant)?.accessToken;
  }

  /** A refresh token may be good for one use, so of several Hamsters only one renews it. */
  async onUnauthorized(): Promise<void> {
    const refused = await this.token();
    const lock = join(this.context.folders.config, 'mcp-login.lock');
    const grant = await withLock(lock, { subject: 'The login for an MCP server' }, async () => {
      const stored = await this.read();
      return stored && stored.accessToken !== refused ? stored : this.renew(stored);
    });
    this.grant = Promise.resolve(grant);
  }

  save(grant: McpGrant): Promise<SavedSecret> {
    return saveSecret(this.context, this.secretName, JSON.stringify(grantSchema.parse(grant)));
  }

  /** Undefined if there was none. */
  forget(): Promise<{ notice?: string } | undefined> {
    return removeSecret(this.context, this.secretName);
  }

  private async read(): Promise<McpGrant | undefined> {
    const stored = await readSecret(this.context, this.secretName, this.remedy);
    return stored && parseStored(stored.secret, grantSchema, `The ${this.secretName}`);
  }

  private async renew(grant: McpGrant | undefined): Promise<McpGrant> {
    if (!grant?.refreshToken) throw new UnauthorizedError();
    const { provider, client, refreshToken, resource } = grant;
    // Not the transport's `fetch`, which would send the server's own headers to the provider.
    const signal = AbortSignal.timeout(RENEWAL_MS);
    const fetchFn: FetchLike = (url, init) => networkFetch(url, { ...init, signal });
    const request = { clientInformation: client, refreshToken, resource, fetchFn };
    const tokens = await discoverAuthorizationServerMetadata(provider, { fetchFn })
      .then((metadata) => refreshAuthorization(provider, { ...request, metadata }))
      .catch((cause) => {
        const hasEnded = cause instanceof OAuthError && !PASSING_TROUBLE.includes(cause.code);
        if (hasEnded) throw new UnauthorizedError();
        const blocked = explainNetworkFailure(cause, provider);
        const message = `The login to ${this.server} could not be renewed at ${provider}: ${blocked?.message ?? describeCause(cause)}`;
        throw new HamsterError(message, { hint: blocked?.hint ?? 'Try again later.', cause });
      });
    const renewed = {
      ...grant,
      accessToken: tokens.access_token,
      refreshToken: tokens.refresh_token,
    };
    await this.save(renewed);
    return renewed;
  }
}
