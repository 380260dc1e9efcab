import type { DeliveryEvent } from '../../environments/api.ts';
import type { ShipStep } from '../../workflows/ship/events.ts';
import type { MemberRole } from '../access/roles.ts';

export const ROLE_NAMES: Record<MemberRole, string> = {
  member: 'Member',
  creator: 'Creator',
  admin: 'Admin',
};

export const OPTION_LABELS = {
  allowOldFailures: 'Allow old failures',
  skipsChecks: 'Skip the checks',
  network: 'Allow the network',
  maxCost: 'Cost limit',
};

/** The page's control for each flag that a message may advise. */
const CONTROLS: Record<string, string> = {
  '--allow-old-failures': OPTION_LABELS.allowOldFailures,
  '--no-checks': OPTION_LABELS.skipsChecks,
  '--network': OPTION_LABELS.network,
  '--max-cost': OPTION_LABELS.maxCost,
};

/** Advice begins a sentence with a flag, or has it after "with". A flag in a command stays. */
export function withOptionLabels(text: string): string {
  return text.replace(/(?<=^|\. |with )--[a-z-]+/gm, (flag) =>
    CONTROLS[flag] ? `“${CONTROLS[flag]}”` : flag,
  );
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it finds
const ESCAPES = /\u001b(\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b]*(\u0007|\u001b\\))/g;

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

/** `in_progress` becomes `In progress`. */
export function labelOf(status: string): string {
  return status.charAt(0).toUpperCase() + status.slice(1).replace('_', ' ');
}

export function dateOf(time: number): string {
  return dates.format(time);
}

export function durationOf(milliseconds: number): string {
  const seconds = Math.max(1, Math.round(milliseconds / 1000));
  return seconds < 90 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

export function stepText(step: ShipStep | undefined): string {
  return typeof step === 'object' ? `${step.name} ${step.subject}` : (step ?? '');
}

/** As a terminal would leave it: with no escapes, and only the last state of a progress bar. */
export function withoutEscapes(output: string): string {
  const text = output.replace(ESCAPES, '');
  const lines = text.split('\n').map((line) => line.trimEnd().split('\r').at(-1));
  return lines.join('\n');
}

export function logOf(events: DeliveryEvent[]): string {
  return events
    .map((event) => [clock.format(event.time), lineOf(event)])
    .filter(([, line]) => line)
    .map((parts) => parts.join('  '))
    .join('\n');
}

function lineOf(event: DeliveryEvent): string | undefined {
  const joined = (...parts: (string | null | undefined)[]): string =>
    parts.filter(Boolean).join(': ');
  switch (event.type) {
    case 'status':
      return joined(
        event.status === 'blocked' && event.problem ? '' : labelOf(event.status),
        event.problem,
      );
    case 'start':
      return `Shipping to ${event.branch}`;
    case 'wave':
      return `Wave ${event.number}`;
    case 'task':
      return joined(`${event.task} is ${event.state}`, event.reason);
    case 'step':
      return event.step && joined(event.task, stepText(event.step));
    case 'commit':
      return `Committed ${event.id.slice(0, 7)} ${event.subject}`;
    case 'review':
      return joined(`Review of wave ${event.wave}`, event.status, event.reason);
    case 'notice':
      return event.text;
    case 'usage':
    case 'report':
      return undefined;
  }
}
