import { setTimeout as sleep } from 'node:timers/promises';
import { follow } from '../../environments/follow.ts';
import { describeError } from '../../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../../platform/network.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { headline } from '../../platform/wording.ts';
import type { Team } from '../team.ts';
import { describeEnd } from './wording.ts';

const TIMEOUT_MS = 15_000;
const HOOK_ORIGINS = ['https://hooks.slack.com', 'https://hooks.slack-gov.com'];

/** Where a command was typed. */
export interface CommandOrigin {
  user: string;
  channel: string;
  responseUrl: string;
}

/** `refused` will not go through later either. */
export type PostOutcome = 'sent' | 'refused' | 'unreachable';

/** The server posts to this address, so it must be Slack's. */
export function isSlackAddress({ settings }: Team, address: string): boolean {
  const origins = [...HOOK_ORIGINS, new URL(settings.slack.apiUrl).origin];
  return URL.canParse(address) && origins.includes(new URL(address).origin);
}

/** Slack takes five of these for a command, within thirty minutes. */
export function reply(
  team: Team,
  { responseUrl }: CommandOrigin,
  audience: 'ephemeral' | 'in_channel',
  text: string,
): Promise<PostOutcome> {
  return post(team, responseUrl, { response_type: audience, text });
}

/** A bot can post at any time, but only where it has been invited. */
async function announce(team: Team, origin: CommandOrigin, text: string): Promise<PostOutcome> {
  const { botToken, apiUrl } = team.settings.slack;
  const message = { channel: origin.channel, text, unfurl_links: false };
  const address = `${apiUrl.replace(/\/$/, '')}/chat.postMessage`;
  const byBot = botToken ? await post(team, address, message, botToken) : 'refused';
  return byBot === 'refused' ? reply(team, origin, 'in_channel', text) : byBot;
}

async function post(
  team: Team,
  address: string,
  body: object,
  token?: string,
): Promise<PostOutcome> {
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

// Tells a channel how its delivery ended. Reports that are due are stored, so a restart loses none.

const WAITS_MS = [0, 1000, 10_000, 60_000, 300_000];

export function oweReport({ database }: Team, delivery: string, origin: CommandOrigin): void {
  database.run('INSERT INTO slack_reports VALUES (?, ?)', delivery, JSON.stringify(origin));
}

export function resumeReports(team: Team): void {
  type Row = { delivery: string; origin: string };
  for (const { delivery, origin } of team.database.all<Row>('SELECT * FROM slack_reports')) {
    void reportAtEnd(team, delivery, JSON.parse(origin));
  }
}

export async function reportAtEnd(team: Team, id: string, origin: CommandOrigin): Promise<void> {
  const { environments, database, signal } = team;
  try {
    for await (const _ of follow((cursor) => environments.readEvents(id, cursor, signal)));
    const text = describeEnd(await environments.getDelivery(id), origin.user, team.origin);
    for (const wait of WAITS_MS) {
      await sleep(wait, undefined, { signal });
      if ((await announce(team, origin, text)) !== 'unreachable') break;
    }
    database.run('DELETE FROM slack_reports WHERE delivery = ?', id);
  } catch (error) {
    if (!signal.aborted) team.log(`Slack was not told of delivery ${id}: ${describeError(error)}`);
  }
}
