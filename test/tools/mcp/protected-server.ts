import { startProvider } from '../../auth/login-provider.ts';
import { greeter, serve } from './servers.ts';

/** The SDK's server behind a real OAuth provider, which rotates its refresh tokens. */
export async function startProtected({ registers = true, issuer = '', address = '' } = {}) {
  const provider = await startProvider({
    address: issuer,
    rotates: true,
    scopes: ['greet'],
    features: {
      registration: { enabled: registers },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: () => ({ scope: 'greet', accessTokenFormat: 'opaque' }),
      },
    },
  });
  const answer = greeter();
  const accepted: string[] = [];
  const expired = new Set<string>();
  const { origin, entry } = await serve(async (request, response) => {
    if (request.url === '/about') {
      const about = { resource: entry.url, authorization_servers: [provider.client.issuer] };
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(about));
      return;
    }
    const token = request.headers.authorization?.replace('Bearer ', '') ?? 'none';
    const found = !expired.has(token) && (await provider.findAccessToken(token));
    if (found?.aud === entry.url && found.scope === 'greet') {
      accepted.push(token);
      return answer(request, response);
    }
    const challenge = `Bearer resource_metadata="${address || origin}/about", scope="greet"`;
    response.writeHead(401, { 'www-authenticate': challenge }).end();
  });
  // Where a proxy shows it.
  if (address) entry.url = `${address}/mcp`;
  const expire = () => {
    for (const token of accepted) expired.add(token);
  };
  return { provider, origin, entry, accepted, expire };
}
