/** How often a stranger may call each route that needs no sign-in. */

import type { Context } from 'hono';
import ipaddr from 'ipaddr.js';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import { count } from '../../platform/wording.ts';
import { Denial } from '../failure.ts';
import type { Peer } from './route.ts';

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
