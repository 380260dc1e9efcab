import { createHmac, randomUUID } from 'node:crypto';
import { expect, it } from 'vitest';
import { parseRequest } from '../../src/server/slack/wording.ts';
import { ADDING, sourceWith } from '../environments/support.ts';
import { FOLDER, type Script } from '../ship/support.ts';
import { serve, startSlack } from './support.ts';

const patiently = { timeout: 60_000 };

async function slackSite(script: Script = ADDING) {
  const { posts, url } = await startSlack();
  const slack = { signingSecret: 'signing', botToken: 'xoxb-test', apiUrl: `${url}/api` };
  const site = await serve({ slack }, script);
  await site.createApp(
    sourceWith({ [`${FOLDER}/brief.md`]: '---\ntitle: "Hi <!channel>"\n---\n' }),
  );
  const { id } = site.join('member');
  await site.join('admin').call(`PATCH /api/members/${id}`, { slackUser: 'u012' });

  function command(fields: object = {}, { secret = 'signing', age = 0 } = {}) {
    const from = { user_id: 'U012', channel_id: 'COTHER', response_url: `${url}/${randomUUID()}` };
    const form = { command: '/hamster', text: 'deliver demo into app', ...from, ...fields };
    const body = new URLSearchParams(form).toString();
    const timestamp = `${Math.floor(Date.now() / 1000) - age}`;
    const mac = createHmac('sha256', secret).update(`v0:${timestamp}:${body}`).digest('hex');
    const headers = { 'x-slack-request-timestamp': timestamp, 'x-slack-signature': `v0=${mac}` };
    return () => site.send('POST /slack/commands', { body, headers });
  }
  return { site, posts, command };
}

it('delivers as the member, and reports back in the channel with the title as text', async () => {
  const { site, posts, command } = await slackSite();
  expect((await command()()).status).toBe(200);
  await expect.poll(() => posts.length, patiently).toBe(2);
  expect(posts.map((post) => post.response_type)).toEqual(['in_channel', 'in_channel']);
  expect(posts[1].text).toMatch(
    /Hi &lt;!channel&gt;> has shipped in app\.\nIt is unverified.*\nBranch \S+ in app/,
  );
  expect(site.team().audit.read().entries[0]).toMatchObject({
    actor: 'member@example.com',
    via: 'slack',
  });

  await command({ text: 'demo into nowhere' })();
  await expect.poll(() => posts[2], patiently).toMatchObject({ response_type: 'ephemeral' });
  expect(posts[2].text).toContain('nowhere');
});

it('refuses forged, old, replayed and unknown senders, and reports across a restart', async () => {
  const { site, posts, command } = await slackSite({ 'T-1': [...ADDING['T-1'], { hang: true }] });
  expect((await command({}, { secret: 'other' })()).status).toBe(401);
  expect((await command({}, { age: 301 })()).status).toBe(401);
  expect((await command({ response_url: `${site.url}/` })()).status).toBe(400);
  expect((await command({ user_id: 'U999' })()).json.text).toContain('Slack ID U999');

  const genuine = command({ channel_id: 'CJOINED' });
  await genuine();
  await expect.poll(() => posts.length, patiently).toBe(1);
  await expect.poll(() => site.model.requests.length, patiently).toBe(2);
  await site.restart();
  expect((await genuine()).json.error.message).toBe('The request has come before.');
  await expect.poll(() => posts[1], patiently).toMatchObject({ path: '/api/chat.postMessage' });
  expect(posts[1].text).toContain('has failed');
  expect(posts[1].text).toMatch(/Unlanded work: unlanded\/\w+\/T-1 in app/);
  expect(await site.team().environments.listDeliveries()).toHaveLength(1);
});

it.each([
  ['Deliver “Log into it” into QA', { brief: 'Log into it', environment: 'QA' }],
  ['demo into r&amp;d into prod', { brief: 'demo', environment: 'r&d into prod' }],
  ['briefs in qa', { type: 'briefs', environment: 'qa' }],
  ['', { type: 'help' }],
])('reads the command "%s"', (text, request) => {
  expect(parseRequest(text, ['qa', 'R&D into prod'])).toMatchObject(request);
});
