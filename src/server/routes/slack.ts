import * as z from 'zod';
import { readInput } from '../../environments/inputs.ts';
import { Refusal } from '../../environments/refusal.ts';
import { proofRoute, type Route } from '../http/route.ts';
import { runCommand } from '../slack/command.ts';
import { isSlackAddress } from '../slack/post.ts';
import { requireGenuine } from '../slack/signature.ts';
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
