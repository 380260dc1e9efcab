/** The server is its own OAuth provider for `/mcp`, so a client needs nothing from the team's. */

import * as z from 'zod';
import { readInput } from '../../environments/inputs.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { Denial } from '../failure.ts';
import { bodyOf, openRoute, proofRoute, queryOf, type Route, route } from '../http/route.ts';
import { register, registrationSchema } from '../oauth/clients.ts';
import { decide, exchange, readRequest, tokenRequestSchema } from '../oauth/grants.ts';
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
