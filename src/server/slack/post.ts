import { explainNetworkFailure, networkFetch } from '../../platform/network.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { headline } from '../../platform/wording.ts';
import type { Team } from '../team.ts';

const TIMEOUT_MS = 15_000;
const HOOK_ORIGINS = ['https://hooks.slack.com', 'https://hooks.slack-gov.com'];

/** Where a command was typed. */
export interface Origin {
  user: string;
  channel: string;
  responseUrl: string;
}

/** `refused` will not go through later either. */
export type Outcome = 'sent' | 'refused' | 'unreachable';

/** The server posts to this address, so it must be Slack's. */
export function isSlackAddress({ settings }: Team, address: string): boolean {
  const origins = [...HOOK_ORIGINS, new URL(settings.slack.apiUrl).origin];
  return URL.canParse(address) && origins.includes(new URL(address).origin);
}

/** Slack takes five of these for a command, within thirty minutes. */
export function reply(
  team: Team,
  { responseUrl }: Origin,
  audience: 'ephemeral' | 'in_channel',
  text: string,
): Promise<Outcome> {
  return post(team, responseUrl, { response_type: audience, text });
}

/** A bot can post at any time, but only where it has been invited. */
export async function announce(team: Team, origin: Origin, text: string): Promise<Outcome> {
  const { botToken, apiUrl } = team.settings.slack;
  const message = { channel: origin.channel, text, unfurl_links: false };
  const address = `${apiUrl.replace(/\/$/, '')}/chat.postMessage`;
  const byBot = botToken ? await post(team, address, message, botToken) : 'refused';
  return byBot === 'refused' ? reply(team, origin, 'in_channel', text) : byBot;
}

async function post(team: Team, address: string, body: object, token?: string): Promise<Outcome> {
  const bearer = token && { authorization: `Bearer ${token}` };
  try {
    const response = await networkFetch(address, {
      method: 'POST',
      headers: { 'content-type': 'application/json; charset=utf-8', ...bearer },
      body: JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { ok, status } = response;
    const answer = Object(parseJson(await response.text()));
    if (ok && answer.ok !== false) return 'sent';
    team.log(`Slack did not take a message: ${headline(String(answer.error ?? status))}.`);
    return status === 429 || status >= 500 ? 'unreachable' : 'refused';
  } catch (error) {
    // The error itself is not shown, since the path of the address is a secret.
    const blocked = explainNetworkFailure(error, address);
    team.log(`Slack could not be reached.${blocked ? ` ${blocked.message} ${blocked.hint}` : ''}`);
    return blocked?.isPermanent ? 'refused' : 'unreachable';
  }
}
