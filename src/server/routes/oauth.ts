/** The server is its own OAuth provider for `/mcp`, so a client needs nothing from the team's. */

import * as z from 'zod';
import { readInput } from '../../environments/inputs.ts';
import { Refusal } from '../../environments/refusal.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { digest, type IssuedCredential, LIFETIMES } from '../access/credentials.ts';
import {
  approve,
  findClient,
  type OAuthClient,
  register,
  registrationSchema,
} from '../access/oauth-clients.ts';
import type { Actor } from '../access/roles.ts';
import { Denial } from '../failure.ts';
import { bodyOf, openRoute, proofRoute, queryOf, type Route, route } from '../http/route.ts';
import type { Team } from '../team.ts';

const GRANT_TYPES = ['authorization_code', 'refresh_token'];

export function oauthRoutes(team: Team): Route[] {
  const { origin, database } = team;
  return [
    openRoute('GET /.well-known/oauth-protected-resource/mcp', () => ({
      resource: `${origin}/mcp`,
      authorization_servers: [origin],
      bearer_methods_supported: ['header'],
    })),
    openRoute('GET /.well-known/oauth-authorization-server', () => ({
      issuer: origin,
      authorization_endpoint: `${origin}/oauth/authorize`,
      token_endpoint: `${origin}/oauth/token`,
      registration_endpoint: `${origin}/oauth/register`,
      response_types_supported: ['code'],
      grant_types_supported: GRANT_TYPES,
      code_challenge_methods_supported: ['S256'],
      token_endpoint_auth_methods_supported: ['none'],
      authorization_response_iss_parameter_supported: true,
    })),
    openRoute('POST /oauth/register', async (context) => {
      const { data } = registrationSchema.safeParse(parseJson(await context.req.text()));
      if (!data) {
        const error_description = "Give up to ten, with https, loopback or the app's own scheme.";
        return context.json({ error: 'invalid_redirect_uri', error_description }, 400);
      }
      const { id, name, redirects } = register(database, data);
      const client = { client_id: id, client_name: name, redirect_uris: redirects };
      const terms = { grant_types: GRANT_TYPES, token_endpoint_auth_method: 'none' };
      return context.json({ ...client, ...terms }, 201);
    }),
    openRoute('GET /oauth/authorize', (context) =>
      context.redirect(`/#/authorize${new URL(context.req.url).search}`),
    ),
    route('member', 'GET /api/consent', ({ context }) => {
      const { client, redirect_uri } = readRequest(team, queryOf(context));
      return { name: client.name, redirect: redirect_uri };
    }),
    route('member', 'POST /api/consent', async ({ context, actor }) => {
      // Otherwise an hour's session could be traded for a token that renews itself.
      if (actor.via !== 'web') throw new Denial('forbidden', 'Consent is given in a browser.');
      const { allow } = readInput(z.strictObject({ allow: z.boolean() }), await bodyOf(context));
      return { address: decide(team, actor, readRequest(team, queryOf(context)), allow) };
    }),
    proofRoute('POST /oauth/token', async (context) => {
      const form = Object.fromEntries(new URLSearchParams(await context.req.text()));
      const { data } = tokenRequestSchema.safeParse(form);
      const tokens = data && exchange(team, data);
      return tokens ?? context.json({ error: data ? 'invalid_grant' : 'invalid_request' }, 400);
    }),
  ];
}

// The code flow with PKCE, and refresh tokens that work once.

const requestSchema = z.object({
  response_type: z.literal('code'),
  client_id: z.string(),
  redirect_uri: z.string(),
  code_challenge: z.string().regex(/^[\w-]{43}$/),
  code_challenge_method: z.literal('S256'),
  state: z.string().optional(),
  resource: z.string().optional(),
});

const tokenRequestSchema = z.discriminatedUnion('grant_type', [
  z.object({
    grant_type: z.literal('authorization_code'),
    client_id: z.string(),
    code: z.string(),
    code_verifier: z.string(),
    redirect_uri: z.string().optional(),
  }),
  z.object({
    grant_type: z.literal('refresh_token'),
    client_id: z.string(),
    refresh_token: z.string(),
  }),
]);

export type AuthorizationRequest = z.infer<typeof requestSchema> & { client: OAuthClient };

function readRequest({ database, origin }: Team, query: object): AuthorizationRequest {
  const request = readInput(requestSchema, query);
  const client = findClient(database, request.client_id, request.redirect_uri);
  const isForUs = [undefined, `${origin}/mcp`, `${origin}/`, origin].includes(request.resource);
  if (client && isForUs) return { ...request, client };
  const problem = client ? 'asks for another server' : 'is not registered for that address';
  throw new Refusal('invalid', `The MCP client ${problem}.`, 'Add this server to it again.');
}

/** Where to send the browser with a member's answer. */
export function decide(
  { database, credentials, audit, origin }: Team,
  actor: Actor,
  request: AuthorizationRequest,
  isAllowed: boolean,
): string {
  const { client, redirect_uri: redirect, code_challenge: challenge, state } = request;
  const address = new URL(redirect);
  address.searchParams.set('iss', origin);
  if (state !== undefined) address.searchParams.set('state', state);
  if (isAllowed) {
    approve(database, client);
    audit.record(actor, 'session.authorize', client.name, redirect);
    const detail = { client: client.id, redirect, challenge };
    address.searchParams.set('code', credentials.issue('mcp-code', actor.member.id, detail));
  } else address.searchParams.set('error', 'access_denied');
  return address.href;
}

/** Undefined if the grant is no good. Either way, it is spent. */
export function exchange(
  team: Team,
  request: z.infer<typeof tokenRequestSchema>,
): object | undefined {
  const grant = spend(team, request);
  if (grant?.detail.client !== request.client_id) return undefined;
  const detail = { client: request.client_id };
  return {
    token_type: 'Bearer',
    access_token: team.credentials.issue('mcp', grant.member, detail),
    expires_in: LIFETIMES.mcp,
    refresh_token: team.credentials.issue('mcp-refresh', grant.member, detail),
  };
}

function spend(
  { credentials }: Team,
  request: z.infer<typeof tokenRequestSchema>,
): IssuedCredential | undefined {
  if (request.grant_type === 'refresh_token') {
    return credentials.spend('mcp-refresh', request.refresh_token);
  }
  const grant = credentials.spend('mcp-code', request.code);
  const { challenge, redirect } = grant?.detail ?? {};
  const isProven = challenge === digest(request.code_verifier);
  return isProven && [undefined, redirect].includes(request.redirect_uri) ? grant : undefined;
}
