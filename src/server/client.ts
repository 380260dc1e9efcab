import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AuthContext } from '../auth/auth-context.ts';
import { refreshLogin } from '../auth/login.ts';
import type { Environments } from '../environments/api.ts';
import { Refusal } from '../environments/refusal.ts';
import { HamsterError } from '../platform/errors.ts';
import { withLock } from '../platform/lock.ts';
import { explainNetworkFailure, networkFetch } from '../platform/network.ts';
import { parseJson } from '../platform/parse-json.ts';
import { serverOrigin } from './address.ts';
import { Denial, failureSchema, fromFailure } from './failure.ts';

/**
 * The environments of a team server. Nothing is sent until the first call. A path in a repo's
 * `source` means one on the server, and `close` leaves its builds and deliveries running.
 */
export function connectToServer(address: string, context: AuthContext): Environments {
  const server = new ServerConnection(address, context);
  const environment = (name: string): string => `/environments/${segment(name)}`;
  const delivery = (id: string): string => `/deliveries/${segment(id)}`;

  return {
    listEnvironments: () => server.get('/environments'),
    getEnvironment: async (name) => server.get(environment(name)),
    createEnvironment: (input) => server.send('POST', '/environments', input),
    suggestCommands: (repo) => server.send('POST', '/suggested-commands', repo),
    editEnvironment: async (name, edit) => server.send('PATCH', environment(name), edit),
    refreshEnvironment: async (name) => server.send('POST', `${environment(name)}/refresh`),
    resetEnvironment: async (name) => server.send('POST', `${environment(name)}/reset`),
    deleteEnvironment: async (name) => void (await server.send('DELETE', environment(name))),
    readLog: async (name, cursor, signal) => server.get(`${environment(name)}/log`, cursor, signal),
    listBriefs: async (name) => server.get(`${environment(name)}/briefs`),

    deliver: ({ requestId = randomUUID(), ...input }) =>
      server.sendOnce('/deliveries', input, requestId),
    withdrawDelivery: async ({ requestId }) =>
      server.send('DELETE', `/delivery-requests/${segment(requestId)}`),
    listDeliveries: (filter) => server.get('/deliveries', filter),
    getDelivery: async (id) => server.get(delivery(id)),
    readEvents: async (id, cursor, signal) => server.get(`${delivery(id)}/events`, cursor, signal),
    cancelDelivery: async (id) => server.send('POST', `${delivery(id)}/cancel`),
    retryDelivery: async (id, input) => server.send('POST', `${delivery(id)}/retry`, input),
    diffDelivery: async (id) => server.get(`${delivery(id)}/diff`),
    pushDelivery: async (id, input) => server.send('POST', `${delivery(id)}/push`, input),

    readChanges: (cursor, signal) => server.get('/changes', cursor, signal),
    close: () => server.close(),
  };
}

/** A URL drops a segment of dots, however it is encoded, and would then name something else. */
function segment(name: string): string {
  if (/[^.]/.test(name)) return encodeURIComponent(name);
  throw new Refusal('not-found', `Nothing is named "${name}".`);
}

// The command line's requests to a team server, as the person who ran `hamster login`.

/** How long a read waits for a server that is restarting. */
const PATIENCE_MS = 60_000;
const RETRY_MS = 500;
const GOODBYE_MS = 2000;
const GATEWAY_STATUSES = [502, 503, 504];
const HINT = 'Check the address, and that `hamster serve` runs there.';

class ServerUnreachable extends HamsterError {}

export class ServerConnection {
  private readonly origin: string;
  private readonly context: AuthContext;
  private readonly closing = new AbortController();
  private session: Promise<string> | undefined;

  constructor(address: string, context: AuthContext) {
    this.origin = serverOrigin(address);
    this.context = context;
  }

  get<T>(path: string, query: object = {}, signal?: AbortSignal): Promise<T> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    return this.persist('GET', `${path}?${new URLSearchParams(given)}`, { signal });
  }

  /** The server acts once on all requests with one `key`, so a lost reply is asked for again. */
  sendOnce<T>(path: string, body: object, key: string): Promise<T> {
    return this.persist('POST', path, { body, key });
  }

  send<T>(method: string, path: string, body?: object): Promise<T> {
    return this.sendSignedIn(method, path, { body });
  }

  async close(): Promise<void> {
    const signal = AbortSignal.timeout(GOODBYE_MS);
    this.closing.abort();
    // A session that could not be ended runs out by itself.
    await this.session
      ?.then((token) => this.exchange('DELETE', '/session', { token, signal }))
      .catch(() => {});
  }

  /** A request that is safe to repeat outlasts a restart of a server that was reached before. */
  private async persist<T>(method: string, path: string, parts: RequestParts): Promise<T> {
    await this.signIn();
    for (let deadline: number | undefined; ; ) {
      try {
        return await this.sendSignedIn<T>(method, path, parts);
      } catch (error) {
        deadline ??= performance.now() + PATIENCE_MS;
        if (!(error instanceof ServerUnreachable) || performance.now() > deadline) throw error;
        await sleep(RETRY_MS, undefined, { signal: parts.signal });
      }
    }
  }

  private async sendSignedIn<T>(method: string, path: string, parts: RequestParts): Promise<T> {
    const session = this.signIn();
    const token = await session;
    try {
      return await this.request<T>(method, path, { ...parts, token });
    } catch (error) {
      if (!(error instanceof Denial && error.kind === 'unauthenticated')) throw error;
      // The session has run out, and the request did nothing.
      if (this.session === session) this.session = undefined;
      return this.request<T>(method, path, { ...parts, token: await this.signIn() });
    }
  }

  private signIn(): Promise<string> {
    this.session ??= this.openSession().catch((error) => {
      this.session = undefined;
      throw error;
    });
    return this.session;
  }

  private async openSession(): Promise<string> {
    const { context, closing } = this;
    // A provider that rotates refresh tokens ends the login if two commands use the same one.
    const lock = join(context.folders.config, 'login.lock');
    const login = await withLock(lock, { subject: 'The login', waitMs: PATIENCE_MS }, () =>
      refreshLogin(context, closing.signal),
    );
    if (!login) {
      throw new Denial('unauthenticated', 'You are not logged in.', 'Run `hamster login` first.');
    }
    const body = { idToken: login.idToken, accessToken: login.accessToken };
    try {
      return (await this.request<{ token: string }>('POST', '/session/login', { body })).token;
    } catch (error) {
      if (!(error instanceof Denial && error.kind === 'forbidden')) throw error;
      const hint = `${error.hint ?? ''} \`hamster login --switch-account\` logs in with another.`;
      throw new Denial('forbidden', error.message, hint.trim());
    }
  }

  private async request<T>(method: string, path: string, parts: RequestParts): Promise<T> {
    const signal = AbortSignal.any([this.closing.signal, ...(parts.signal ? [parts.signal] : [])]);
    const { status, text } = await this.exchange(method, path, { ...parts, signal });
    const answer = parseJson(text);
    if (status < 300 && answer !== undefined) return answer as T;

    const failure = failureSchema.safeParse(answer).data;
    if (failure) throw fromFailure(failure);
    const message = `${this.origin} did not answer as a Hamster server does (status ${status}).`;
    const Kind = GATEWAY_STATUSES.includes(status) ? ServerUnreachable : HamsterError;
    throw new Kind(message, { hint: HINT });
  }

  private async exchange(
    method: string,
    path: string,
    { body, token, key, signal }: RequestParts,
  ): Promise<{ status: number; text: string }> {
    const bearer = token && { authorization: `Bearer ${token}` };
    try {
      const response = await networkFetch(`${this.origin}/api${path}`, {
        method,
        headers: {
          'content-type': 'application/json',
          ...bearer,
          ...(key && { 'idempotency-key': key }),
        },
        body: body && JSON.stringify(body),
        redirect: 'manual',
        signal,
      });
      return { status: response.status, text: await response.text() };
    } catch (cause) {
      signal?.throwIfAborted();
      const { message, hint, isPermanent } = explainNetworkFailure(cause, this.origin) ?? {
        message: `${this.origin} could not be reached.`,
        hint: HINT,
        isPermanent: false,
      };
      throw new (isPermanent ? HamsterError : ServerUnreachable)(message, { hint, cause });
    }
  }
}

interface RequestParts {
  body?: object | undefined;
  token?: string;
  key?: string;
  signal?: AbortSignal | undefined;
}
