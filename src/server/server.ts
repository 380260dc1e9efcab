import { setMaxListeners } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { finished } from 'node:stream';
import { getRequestListener, type Http2Bindings, type HttpBindings } from '@hono/node-server';
import type { Folders } from '../config/folders.ts';
import type { Settings } from '../config/settings.ts';
import { type Environments, isLive } from '../environments/api.ts';
import { Database } from '../environments/store/database.ts';
import { Store } from '../environments/store/store.ts';
import { HamsterError, UsageError } from '../platform/errors.ts';
import { listen } from '../protocols/http.ts';
import { noteServing, renewAdminLink } from './access/admin-link.ts';
import { Audit } from './access/audit.ts';
import { AccessChanges } from './access/changes.ts';
import { Credentials, Tickets } from './access/credentials.ts';
import { Members } from './access/members.ts';
import { SignIn } from './access/sign-in.ts';
import { isLoopback, serverOrigin } from './address.ts';
import { createApp } from './http/app.ts';
import type { Peer } from './http/route.ts';
import { MIGRATIONS } from './migrations.ts';
import { allRoutes } from './routes/routes.ts';
import { resumeReports } from './slack/post.ts';
import type { Team } from './team.ts';

export interface TeamServerOptions {
  settings: Settings;
  folders: Folders;
  /** Called once the port is ours, so that a second server by mistake takes up no work. */
  openEnvironments(): Promise<Environments>;
  /** Whether to make an admin link even though an admin can sign in. */
  adminLink?: boolean | undefined;
  log(text: string): void;
}

export interface TeamServer {
  team: Team;
  port: number;
  adminLink: string | undefined;
  close(): Promise<void>;
}

export async function startServer(options: TeamServerOptions): Promise<TeamServer> {
  const { settings, folders, log } = options;
  const publicOrigin = publicOriginOf(settings.server);
  const listener = await openPort(settings.server);
  const { address, family, port } = listener.address() as AddressInfo;
  const local = `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;

  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const base = { settings, folders, log, signal: stopping.signal };
  const opening = openTeam({ ...base, origin: publicOrigin ?? new URL(local).origin }, options);
  const app = opening.then((team) => createApp(team, allRoutes(team)));
  // A request that comes during start-up waits for it.
  const answer = async (
    request: Request,
    bindings: HttpBindings | Http2Bindings,
  ): Promise<Response> => (await app).fetch(nativeRequest(request), peerOf(bindings));
  listener.on('request', getRequestListener(answer, { overrideGlobalObjects: false }));
  const hangUp = (): void => {
    stopping.abort();
    listener.close();
    listener.closeAllConnections();
  };
  await app.catch((error) => {
    hangUp();
    throw error;
  });

  const team = await opening;
  resumeReports(team);
  const { credentials, members, signIn, database, origin } = team;
  const noteStopped = noteServing(database, origin);
  credentials.revokeAll('admin-link');
  const needsLink = options.adminLink || !signIn.label || !members.hasProviderAdmin();
  return {
    team,
    port,
    adminLink: needsLink ? renewAdminLink(credentials, origin) : undefined,
    async close() {
      if (!stopping.signal.aborted) noteStopped();
      hangUp();
      await team.environments.close().finally(() => team.database.close());
    },
  };
}

/**
 * The adapter's stand-in for a request can be copied only if it also replaces the global classes,
 * which the model's client and the login rely on.
 */
function nativeRequest({ url, method, headers, body, signal }: Request): Request {
  return new Request(url, { method, headers, body, signal, duplex: 'half' });
}

function peerOf({ incoming, outgoing }: HttpBindings | Http2Bindings): Peer {
  return {
    address: incoming.socket.remoteAddress,
    onEnd: (listener) => void finished(outgoing, listener),
  };
}

async function openTeam(
  base: Pick<Team, 'origin' | 'settings' | 'folders' | 'log' | 'signal'>,
  { openEnvironments }: TeamServerOptions,
): Promise<Team> {
  const database = new Database(base.folders);
  database.migrate('server', MIGRATIONS);
  const audit = new Audit(database);
  const accessChanges = new AccessChanges(database);
  const signIn = new SignIn(base.settings, base.signal);
  const environments = await openEnvironments();
  await resumeBuilds(environments, base.folders);
  return {
    ...base,
    database,
    audit,
    accessChanges,
    members: new Members({ database, audit, accessChanges, issuer: signIn.issuer }),
    credentials: new Credentials(database),
    tickets: new Tickets(),
    signIn,
    environments,
  };
}

function publicOriginOf({ host, url }: Settings['server']): string | undefined {
  const origin = url === undefined ? undefined : serverOrigin(url);
  if (isLoopback(host) || origin?.startsWith('https:')) return origin;
  throw new UsageError(
    `On ${host}, sessions and variables would cross the network unencrypted.`,
    'Put the server behind a proxy with TLS, and give its https address with --url.',
  );
}

async function openPort(address: Settings['server']): Promise<http.Server> {
  // Longer than a proxy keeps an idle connection, or it would send a request down a closing one.
  const listener = http.createServer({ keepAliveTimeout: 125_000 });
  await listen(listener, address, 'Name another with --port.').catch((cause) => {
    if (cause instanceof HamsterError) throw cause;
    const hint = 'Give --host an address of this machine.';
    throw new HamsterError(`Hamster cannot listen on ${address.host}.`, { hint, cause });
  });
  return listener;
}

/** A build that a restart cut off begins again, or members could not deliver until a reset. */
async function resumeBuilds(environments: Environments, folders: Folders): Promise<void> {
  const store = new Store(folders);
  const cutOff = store.environments.select().filter(({ wasCutOff }) => wasCutOff);
  store.database.close();
  for (const { name } of cutOff) {
    // A reset would end what a command on this machine is delivering.
    const deliveries = await environments.listDeliveries({ environment: name });
    if (!deliveries.some(({ status }) => isLive(status))) await environments.resetEnvironment(name);
  }
}
