import { GOOGLE_ISSUER } from '../config/sections/team.ts';
import type { Settings } from '../config/settings.ts';
import releaseClient from './release-client.json' with { type: 'json' };

/** An OAuth client, and the provider that it is registered with. */
export interface LoginClient {
  issuer: string;
  id: string;
  secret?: string | undefined;
}

export function isGoogle(issuer: string): boolean {
  return new URL(issuer).origin === GOOGLE_ISSUER;
}

/** The client in the settings, or else the Google client that this release was built with. */
export function findLoginClient({ login }: Settings): LoginClient | undefined {
  const { issuer, clientId, clientSecret } = login;
  if (clientId) return { issuer, id: clientId, secret: clientSecret };
  return releaseClient.id && isGoogle(issuer) ? { issuer, ...releaseClient } : undefined;
}
