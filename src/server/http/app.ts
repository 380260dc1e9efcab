import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { Refusal } from '../../environments/refusal.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { actingAs, requireRole } from '../access/acting-as.ts';
import { type Actor, NOT_SIGNED_IN, type Role } from '../access/roles.ts';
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
import { RateLimit } from './rate-limit.ts';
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

function admit(team: Team, context: Context, access: Role | 'mcp'): Actor {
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
