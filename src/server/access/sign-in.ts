/** Learns who someone is from the OpenID provider. Whether they are invited is not its job. */

import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import * as oidc from 'openid-client';
import { findLoginClient, isGoogle, type LoginClient } from '../../auth/login-client.ts';
import {
  accountPrompt,
  discover,
  explainFailure,
  type Identity,
  identify,
  type LoginProof,
} from '../../auth/provider.ts';
import type { Settings } from '../../config/settings.ts';
import { Refusal } from '../../environments/refusal.ts';
import { HamsterError } from '../../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../../platform/network.ts';
import { Denial } from '../failure.ts';

/** The command line gets a new ID token for each session, so an older one was taken from a log. */
const TOKEN_AGE = { maxTokenAge: 120, clockTolerance: 60 };

export interface SignInChecks {
  pkceCodeVerifier: string;
  expectedState: string;
  expectedNonce: string;
}

export class SignIn {
  readonly issuer: string;
  /** What a button calls the provider. Null if no client is set. */
  readonly label: string | null;
  private readonly client: LoginClient | undefined;
  private readonly audiences: string[];
  private readonly signal: AbortSignal;
  private provider: oidc.Configuration | undefined;
  private keys: JWTVerifyGetKey | undefined;

  constructor(settings: Settings, signal: AbortSignal) {
    const { issuer } = settings.login;
    const { clientId: id, clientSecret: secret } = settings.server;
    const desktop = findLoginClient(settings);
    this.issuer = new URL(issuer).href;
    this.client = id ? { issuer, id, secret } : desktop;
    this.audiences = [desktop?.id, id].filter((audience) => audience !== undefined);
    this.label = this.client ? (isGoogle(issuer) ? 'Google' : new URL(issuer).host) : null;
    this.signal = signal;
  }

  async begin(
    redirect: string,
    { switchesAccount }: { switchesAccount: boolean },
  ): Promise<{ address: URL; checks: SignInChecks }> {
    const checks = {
      pkceCodeVerifier: oidc.randomPKCECodeVerifier(),
      expectedState: oidc.randomState(),
      expectedNonce: oidc.randomNonce(),
    };
    const address = oidc.buildAuthorizationUrl((await this.connect()).provider, {
      redirect_uri: redirect,
      scope: 'openid email profile',
      // Many people have several Google accounts, and only one of them is invited.
      ...((switchesAccount || isGoogle(this.issuer)) && { prompt: accountPrompt(this.issuer) }),
      state: checks.expectedState,
      nonce: checks.expectedNonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
      code_challenge_method: 'S256',
    });
    return { address, checks };
  }

  async finish(returned: URL, checks: SignInChecks): Promise<Identity> {
    const { provider, client } = await this.connect();
    try {
      const tokens = await oidc.authorizationCodeGrant(provider, returned, checks);
      // Where a nonce is expected, the library insists on an ID token.
      return await this.identify(tokens.claims() as oidc.IDToken, tokens.access_token);
    } catch (error) {
      const { message } = explainFailure(error, client, this.signal);
      throw new Denial('unauthenticated', message, 'Sign in again.');
    }
  }

  /** The tokens of `hamster login`. */
  async verify({ idToken, accessToken }: LoginProof): Promise<Identity> {
    const claims = await this.verifyIdToken(idToken);
    return this.identify(claims, accessToken).catch(async (error) => {
      const { message } = explainFailure(error, (await this.connect()).client, this.signal);
      throw new Denial('unauthenticated', message, 'Run `hamster login` again.');
    });
  }

  private async verifyIdToken(idToken: string): Promise<oidc.IDToken> {
    const { issuer, jwks_uri } = (await this.connect()).provider.serverMetadata();
    this.keys ??= createRemoteJWKSet(new URL(String(jwks_uri)), { [customFetch]: networkFetch });
    try {
      const { payload } = await jwtVerify<oidc.IDToken>(idToken, this.keys, {
        issuer: isGoogle(issuer) ? [issuer, new URL(issuer).host] : issuer,
        audience: this.audiences,
        requiredClaims: ['sub', 'exp'],
        ...TOKEN_AGE,
      });
      return payload;
    } catch (error) {
      // No cause is kept: the library's errors hold the token's claims.
      if (!(error instanceof errors.JOSEError)) {
        const blocked = explainNetworkFailure(error, String(jwks_uri));
        const hint = blocked && `${blocked.message} ${blocked.hint}`;
        throw new HamsterError(`The server could not get the keys of ${issuer}.`, { hint });
      }
      throw new Denial(
        'unauthenticated',
        `The server does not accept your login: ${error.message}.`,
        `Run \`hamster login\` with the issuer ${issuer} and the client ${this.audiences[0]}.`,
      );
    }
  }

  /** Google spells its name in two ways, and a person must be the same under both. */
  private async identify(claims: oidc.IDToken, accessToken: string | undefined): Promise<Identity> {
    const { provider } = await this.connect();
    return { ...(await identify(provider, claims, accessToken)), issuer: this.issuer };
  }

  private async connect(): Promise<{ provider: oidc.Configuration; client: LoginClient }> {
    const { client } = this;
    if (!client) {
      const hint = 'Whoever runs it must set `login.clientId`, and start it again.';
      throw new Refusal('conflict', 'Sign-in is not set up on this server.', hint);
    }
    this.provider ??= await discover(client, this.signal);
    return { provider: this.provider, client };
  }
}
