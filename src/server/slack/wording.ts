/** What people type in Slack, and what they read there. */

import { type Delivery, type DeliveryStatus, isUnverified } from '../../environments/api.ts';
import { headline } from '../../platform/wording.ts';

export type SlackRequest =
  | { type: 'deliver'; brief: string; environment: string }
  | { type: 'briefs'; environment: string }
  | { type: 'help' };

const ENDINGS: Record<DeliveryStatus, string> = {
  queued: 'is queued',
  running: 'is running',
  shipped: 'has shipped',
  blocked: 'is blocked',
  failed: 'has failed',
  cancelled: 'was cancelled',
};

/** A title or a name may hold the word "into", so the known names decide where to split. */
export function parseRequest(typed: string, environments: string[]): SlackRequest {
  const text = fromSlack(typed).trim();
  const [, environment] = /^briefs\s+(?:in\s+)?(.+)$/i.exec(text) ?? [];
  const rest = text.replace(/^deliver\s+/i, '');
  const splits = [...rest.matchAll(/\sinto\s/gi)].map(({ index }) => ({
    type: 'deliver' as const,
    brief: unquote(rest.slice(0, index)),
    environment: unquote(rest.slice(index + ' into '.length)),
  }));
  const known = environments.map((name) => name.toLowerCase());
  const delivery = splits.find((split) => known.includes(split.environment.toLowerCase()));
  if (environment && (!delivery || known.includes(unquote(environment).toLowerCase()))) {
    return { type: 'briefs', environment: unquote(environment) };
  }
  return delivery ?? splits.at(-1) ?? { type: 'help' };
}

/** With these three escaped, no text can mention a channel or pose as a link. */
export function plain(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

export function describeStart(delivery: Delivery, user: string, origin: string): string {
  return `<@${user}> is delivering ${linkTo(delivery, origin)} into ${plain(delivery.environment)}.`;
}

export function describeEnd(delivery: Delivery, user: string, origin: string): string {
  const { status, environment, problem, branches, unlanded } = delivery;
  return [
    `<@${user}> ${linkTo(delivery, origin)} ${ENDINGS[status]} in ${plain(environment)}.`,
    ...(isUnverified(delivery) ? ['It is unverified: no checks ran.'] : []),
    ...(problem ? [plain(headline(problem, 300))] : []),
    ...branches.map(({ name, repo }) => plain(`Branch ${name} in ${repo}`)),
    ...unlanded.map(({ name, repo }) => plain(`Unlanded work: ${name} in ${repo}`)),
  ].join('\n');
}

function linkTo({ id, brief }: Delivery, origin: string): string {
  return `<${origin}/#/deliveries/${id}|${plain(headline(brief.title))}>`;
}

function fromSlack(text: string): string {
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

/** Slack curls quotes as they are typed. */
function unquote(text: string): string {
  return text.trim().replace(/^["“`](.+)["”`]$/, '$1');
}
