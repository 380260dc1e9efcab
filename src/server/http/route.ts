import type { Context } from 'hono';
import { Refusal } from '../../environments/refusal.ts';
import { parseJson } from '../../platform/parse-json.ts';
import type { MemberView } from '../access/acting-as.ts';
import type { Actor, MemberRole } from '../access/roles.ts';

export type RouteName = `${'GET' | 'POST' | 'PATCH' | 'DELETE'} /${string}`;

export interface MemberCall {
  context: Context;
  actor: Actor;
  environments: MemberView;
}

type RouteAnswer = object | Promise<object>;

export interface OpenRoute {
  endpoint: RouteName;
  access: 'anyone' | 'proof';
  answer(context: Context): RouteAnswer;
}

export interface MemberRoute {
  endpoint: RouteName;
  access: MemberRole | 'mcp';
  answer(call: MemberCall): RouteAnswer;
}

/** A route cannot be declared without saying who may use it. An answer is JSON, or a `Response`. */
export type Route = OpenRoute | MemberRoute;

/** What the listener knows of a request, beyond its text. It is a context's `env`. */
export interface Peer {
  address: string | undefined;
  /** Calls `listener` once the answer has been sent, or the caller has hung up. */
  onEnd(listener: () => void): void;
}

export function isOpen(route: Route): route is OpenRoute {
  return route.access === 'anyone' || route.access === 'proof';
}

export function openRoute(endpoint: RouteName, answer: (context: Context) => RouteAnswer): Route {
  return { endpoint, access: 'anyone', answer };
}

/** For a request that brings a token or a signature. Only failures count against its rate limit. */
export function proofRoute(endpoint: RouteName, answer: (context: Context) => RouteAnswer): Route {
  return { endpoint, access: 'proof', answer };
}

export function route(
  access: MemberRole | 'mcp',
  endpoint: RouteName,
  answer: (call: MemberCall) => RouteAnswer,
): Route {
  return { endpoint, access, answer };
}

export function parameter(context: Context, name: string): string {
  return context.req.param(name) ?? '';
}

/** Unchecked: what it is handed to parses it. JSON's own error would quote a pasted secret. */
export async function bodyOf<T = unknown>({ req }: Context): Promise<T> {
  const body = parseJson((await req.text()) || '{}');
  if (body !== undefined) return body as T;
  throw new Refusal('invalid', 'The request is not JSON.', 'Nothing was changed.');
}

/** Unchecked, like a body. The parameters that are named become numbers. */
export function queryOf({ req }: Context, ...numbers: string[]): object {
  const entries = Object.entries(req.query());
  return Object.fromEntries(
    entries.map(([name, text]) => [name, numbers.includes(name) ? Number(text) : text]),
  );
}
