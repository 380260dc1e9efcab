import { createHmac, randomBytes } from 'node:crypto';
import { isSameSecret } from '../../protocols/tokens.ts';

const HOUR_MS = 3_600_000;
const LIFETIME_HOURS = 24;

/**
 * Lets plain `git fetch` read one delivery's branches, with no credential helper. A ticket is part
 * of a URL, and ends after a day, with its member, or with this process.
 */
export class Tickets {
  private readonly key = randomBytes(32);

  issue(member: string, delivery: string): string {
    return this.sign(member, delivery, Math.ceil(Date.now() / HOUR_MS) + LIFETIME_HOURS);
  }

  /** The member that it was given to. */
  holderOf(ticket: string, delivery: string): string | undefined {
    const [member = '', hour] = ticket.split('.');
    const isGenuine = isSameSecret(ticket, this.sign(member, delivery, Number(hour)));
    return isGenuine && Number(hour) * HOUR_MS > Date.now() ? member : undefined;
  }

  private sign(member: string, delivery: string, hour: number): string {
    const mac = createHmac('sha256', this.key).update(JSON.stringify([member, delivery, hour]));
    return `${member}.${hour}.${mac.digest('base64url').slice(0, 24)}`;
  }
}
