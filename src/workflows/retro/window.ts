import { UsageError } from '../../platform/errors.ts';
import { count, headline } from '../../platform/wording.ts';

/** How far back a retro looks. */
export interface Window {
  /** `7d` or `24h`. */
  name: string;
  /** `7 days`. */
  title: string;
  seconds: number;
}

const HOUR = 3600;
const LONGEST = 3650 * 24 * HOUR;

export function parseWindow(typed = '7'): Window {
  const [, digits, unit = 'd'] = /^(\d+)([dh])?$/.exec(typed.trim().toLowerCase()) ?? [];
  const amount = Number(digits);
  const seconds = amount * (unit === 'h' ? HOUR : 24 * HOUR);
  if (seconds > 0 && seconds <= LONGEST) {
    return { name: amount + unit, title: count(amount, unit === 'h' ? 'hour' : 'day'), seconds };
  }
  throw new UsageError(
    `"${headline(typed, 40)}" is not a period that a retro can cover.`,
    'Give days (7, 14, 30, up to 3650) or hours (24h).',
  );
}
