/** Mounts the routes behind their guards: sign-in, role, size and rate. */

import { type Context, Hono, type MiddlewareHandler } from 'hono';
import ipaddr from 'ipaddr.js';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import { Refusal } from '../../environments/refusal.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { count } from '../../platform/wording.ts';
import { actingAs, requireRole } from '../access/acting-as.ts';
import { type Actor, type MemberRole, NOT_SIGNED_IN } from '../access/roles.ts';
import { Denial, toFailure } from '../failure.ts';
import type { Team } from '../team.ts';
import {
  BODY_BYTES,
  findActor,
  limitBody,
  ownSiteOnly,
  presented,
  requireShownMember,
  strictHeaders,
} from './guards.ts';
import { isOpen, type MemberRoute, type OpenRoute, type Peer, type Route } from './route.ts';

export function createApp(team: Team, routes: Route[]): Hono {
  const app = new Hono().use(strictHeaders, ownSiteOnly(team));
  for (const route of routes) {
    const [method, path] = route.endpoint.split(' ') as [string, string];
    const handlers = isOpen(route) ? openHandlers(team, route) : memberHandlers(team, route);
    for (const handler of handlers) app.on(method, path, handler);
  }
  app.notFound((context) => fail(team, context, new Refusal('not-found', 'Nothing is here.')));
  app.onError((error, context) => fail(team, context, error));
  return app;
}

/** Each route has a limit of its own, and members have none, so a flood shuts out little else. */
function openHandlers(team: Team, route: OpenRoute): MiddlewareHandler[] {
  const limit = new RateLimit(team.settings.server.url !== undefined);
  const limitRate: MiddlewareHandler = async (context, next) => {
    if (findActor(team, presented(team, context))) return next();
    await (route.access === 'proof' ? limit.check(context) : limit.count(context));
    await next();
    if (route.access === 'proof' && context.res.status >= 400) await limit.count(context);
  };
  return [
    limitRate,
    limitBody(BODY_BYTES.anyone),
    async (context) => respond(context, await route.answer(context)),
  ];
}

/**
 * The caller is admitted before the body is read, so that a stranger cannot make the server hold
 * one. They are admitted again after it, and at each change of access until they have their answer,
 * since a slow body, a fetch or a read that waits can outlast a role.
 */
function memberHandlers(team: Team, { access, answer }: MemberRoute): MiddlewareHandler[] {
  const admitFirst: MiddlewareHandler = (context, next) => {
    admit(team, context, access);
    return next();
  };
  const answerWhileAdmitted: MiddlewareHandler = async (context) => {
    const isRead = context.req.method === 'GET';
    if (!isRead) await context.req.text();
    const actor = admit(team, context, access);
    const lost = new AbortController();
    const stopListening = team.accessChanges.listen(() => {
      try {
        admit(team, context, access);
      } catch (denial) {
        lost.abort(denial);
      }
    });
    // An MCP answer is a stream, which goes on after this function has returned.
    (context.env as Peer).onEnd(stopListening);
    const environments = actingAs(team, actor, lost.signal);
    const answered = await answer({ context, actor, environments });
    if (isRead) lost.signal.throwIfAborted();
    return respond(context, answered);
  };
  return [admitFirst, limitBody(BODY_BYTES.member), answerWhileAdmitted];
}

function respond(context: Context, answer: object): Response {
  return answer instanceof Response ? answer : context.json(answer);
}

function admit(team: Team, context: Context, access: MemberRole | 'mcp'): Actor {
  const actor = findActor(team, presented(team, context, access === 'mcp'));
  if (actor) {
    requireShownMember(context, actor);
    if (access !== 'mcp') requireRole(actor.member, access);
    return actor;
  }
  const metadata = ` resource_metadata="${team.origin}/.well-known/oauth-protected-resource/mcp"`;
  context.header('www-authenticate', `Bearer${access === 'mcp' ? metadata : ''}`);
  throw new Denial('unauthenticated', NOT_SIGNED_IN, 'Sign in, and try again.');
}

function fail({ log, signal }: Team, context: Context, error: Error): Response {
  if (signal.aborted || context.req.raw.signal.aborted) return context.body(null, 503);
  const isExpected = error instanceof HamsterError;
  // The route's pattern is logged and not its path, which may hold a ticket.
  if (!isExpected) log(`${context.req.method} ${context.req.routePath}: ${describeError(error)}`);
  const hint = "The cause is in the server's output.";
  const { body, status } = toFailure(
    isExpected ? error : new HamsterError('The server failed.', { hint }),
  );
  return context.json(body, status);
}

// How often a stranger may call each route that needs no sign-in.

/** Requests a minute. The second bounds what a caller gains by changing their address. */
export const RATES = { eachAddress: 60, allAddresses: 3000 };

export class RateLimit {
  private readonly isBehindProxy: boolean;
  private readonly each = new RateLimiterMemory({ points: RATES.eachAddress, duration: 60 });
  private readonly all = new RateLimiterMemory({ points: RATES.allAddresses, duration: 60 });

  constructor(isBehindProxy: boolean) {
    this.isBehindProxy = isBehindProxy;
  }

  /** Throws if the caller's own address has no request left. It counts none. */
  async check(context: Context): Promise<void> {
    const use = await this.each.get(this.callerOf(context));
    if (use?.remainingPoints === 0) throw tooMany(context, use);
  }

  /** Counts the request, and throws if it is one too many. */
  async count(context: Context): Promise<void> {
    // Checked first, so that new addresses cannot fill the memory once the total is spent.
    const total = await this.all.get('');
    if (total?.remainingPoints === 0) throw tooMany(context, total);
    await this.each
      .consume(this.callerOf(context))
      .then(() => this.all.consume(''))
      .catch((spent: RateLimiterRes) => Promise.reject(tooMany(context, spent)));
  }

  /** A proxy adds its caller's address last. Whatever stands before that is the caller's own word. */
  private callerOf(context: Context): string {
    const forwarded = context.req.header('x-forwarded-for')?.split(',').at(-1)?.trim();
    const peer = (context.env as Peer).address ?? '';
    const address = this.isBehindProxy && forwarded && ipaddr.isValid(forwarded) ? forwarded : peer;
    // One IPv6 host has a whole /64 to choose from.
    return ipaddr.isValid(address) ? ipaddr.process(address).toByteArray().slice(0, 8).join() : '';
  }
}

function tooMany(context: Context, { msBeforeNext }: RateLimiterRes): Denial {
  const seconds = Math.max(1, Math.ceil(msBeforeNext / 1000));
  context.header('retry-after', `${seconds}`);
  const hint = `Try again in ${count(seconds, 'second')}.`;
  return new Denial('too-many', 'There have been too many requests.', hint);
}
