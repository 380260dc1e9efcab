/** The Slack slash command: its signature, its sender, and what it does. */

import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { readInput } from '../../environments/inputs.ts';
import { Refusal } from '../../environments/refusal.ts';
import type { Database } from '../../environments/store/database.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { count, listSome } from '../../platform/wording.ts';
import { isSameSecret } from '../../protocols/http.ts';
import { actingAs } from '../access/acting-as.ts';
import type { Member } from '../access/roles.ts';
import { Denial } from '../failure.ts';
import { proofRoute, type Route } from '../http/route.ts';
import {
  type CommandOrigin,
  isSlackAddress,
  oweReport,
  reply,
  reportAtEnd,
} from '../slack/post.ts';
import { describeStart, parseRequest, plain } from '../slack/wording.ts';
import type { Team } from '../team.ts';

const id = z.string().regex(/^[A-Z\d]+$/);

export function slackRoutes(team: Team): Route[] {
  const formSchema = z.object({
    command: z.string(),
    text: z.string().default(''),
    user_id: id,
    channel_id: id,
    response_url: z.string().refine((url) => isSlackAddress(team, url), "it is not Slack's"),
  });

  return [
    proofRoute('POST /slack/commands', async (context) => {
      const { signingSecret } = team.settings.slack;
      if (!signingSecret) {
        throw new Refusal('not-found', 'Slack is not set up.', 'Set `slack.signingSecret`.');
      }
      const body = Buffer.from(await context.req.arrayBuffer());
      const fields = Object.fromEntries(new URLSearchParams(body.toString()));
      // Slack's probe of the certificate is not signed, and asks for nothing.
      if (fields.ssl_check === '1') return context.body(null, 200);

      const timestamp = context.req.header('x-slack-request-timestamp') ?? '';
      const signature = context.req.header('x-slack-signature') ?? '';
      requireGenuine(team.database, signingSecret, { timestamp, signature, body });

      const form = readInput(formSchema, fields);
      const { user_id: user, channel_id: channel, response_url: responseUrl } = form;
      const member = team.members.findInSlack(user);
      if (!member) {
        const text = `Hamster does not know you. Ask an admin to give your account the Slack ID ${user}.`;
        return { response_type: 'ephemeral', text };
      }
      const origin = { user, channel, responseUrl };
      void runCommand(team, { name: form.command, text: form.text, member, origin });
      return context.body(null, 200);
    }),
  ];
}

const WINDOW_MS = 5 * 60_000;

export interface SignedRequest {
  timestamp: string;
  signature: string;
  body: Buffer;
}

/** Slack signed it within five minutes, and it has not come before, not even before a restart. */
function requireGenuine(database: Database, secret: string, request: SignedRequest): void {
  const { timestamp, signature, body } = request;
  const mac = createHmac('sha256', secret).update(`v0:${timestamp}:`).update(body);
  if (!isSameSecret(signature, `v0=${mac.digest('hex')}`)) {
    throw refuse("is not signed with this server's signing secret");
  }

  const now = Date.now();
  const sentAt = Number(timestamp) * 1000;
  const isFresh = Math.abs(now - sentAt) <= WINDOW_MS;
  if (!isFresh) throw refuse("is more than five minutes off the server's clock");

  database.run('DELETE FROM slack_requests WHERE expires_at < ?', now);
  const sql = 'INSERT OR IGNORE INTO slack_requests VALUES (?, ?)';
  if (database.run(sql, signature, sentAt + WINDOW_MS) === 0) throw refuse('has come before');
}

function refuse(reason: string): Denial {
  return new Denial('unauthenticated', `The request ${reason}.`);
}

const MOST_BRIEFS = 30;

export interface SlackCommand {
  /** As the team named it, such as `/hamster`. */
  name: string;
  text: string;
  member: Member;
  origin: CommandOrigin;
}

/** Runs after Slack has had its answer: a fetch alone can outlast the three seconds it allows. */
async function runCommand(team: Team, command: SlackCommand): Promise<void> {
  try {
    await carryOut(team, command);
  } catch (error) {
    const isExpected = error instanceof HamsterError;
    if (!isExpected) team.log(`A Slack command failed: ${describeError(error)}`);
    const text = isExpected ? describeError(error) : 'The server failed. Its output says why.';
    await reply(team, command.origin, 'ephemeral', plain(text));
  }
}

async function carryOut(team: Team, { name, text, member, origin }: SlackCommand): Promise<void> {
  const environments = actingAs(team, { member, via: 'slack' });
  const names = (await environments.listEnvironments()).map((environment) => environment.name);
  const request = parseRequest(text, names);
  const tell = async (lines: string[]): Promise<void> =>
    void (await reply(team, origin, 'ephemeral', plain(lines.join('\n'))));

  switch (request.type) {
    case 'help':
      return tell([
        `\`${name} deliver BRIEF into ENVIRONMENT\` delivers a brief, and reports back here.`,
        `\`${name} briefs ENVIRONMENT\` lists the briefs.`,
        `Environments: ${listSome(names, 20) || 'none yet'}.`,
      ]);
    case 'briefs': {
      const briefs = await environments.listBriefs(request.environment);
      const ready = briefs.filter(({ obstacle }) => !obstacle);
      const lines = ready
        .slice(0, MOST_BRIEFS)
        .map(
          ({ slug, title, delivery }) =>
            `• ${slug}: ${title}${delivery ? ` (${delivery.status})` : ''}`,
        );
      return tell([`${count(ready.length, 'brief')} can be delivered.`, ...lines]);
    }
    case 'deliver': {
      const { brief, environment } = request;
      const delivery = await environments.deliver({ brief, environment });
      oweReport(team, delivery.id, origin);
      await reply(team, origin, 'in_channel', describeStart(delivery, origin.user, team.origin));
      return reportAtEnd(team, delivery.id, origin);
    }
  }
}
