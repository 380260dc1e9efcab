import { expect, onTestFinished, test } from 'vitest';
import { Conversation, listConversations } from '../../../src/agent/conversation.ts';
import { makeRepo } from '../../support/folders.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';
import { hostIn } from './host.ts';

async function setUp() {
  const model = await startScriptedModel([], { otherwise: 'Done.' });
  onTestFinished(model.close);
  const host = await hostIn(makeRepo({ 'a.js': 'one();\n' }), { baseUrl: model.url });
  return { model, host, conversation: host.session.conversation, project: host.setup.project };
}

test.each(['/ask why?', '/retro', '/review'])('%s adds each request to /cost', async (line) => {
  const { model, host } = await setUp();
  await host.change({ 'a.js': 'two();\n' });
  await host.run(line);
  expect(model.requests.length).toBeGreaterThan(0);
  expect(await host.run('/cost')).toContain(`$${(model.requests.length / 1000).toFixed(4)}`);
});

test('charges are stored once, and alone make no conversation to continue', async () => {
  const { host, conversation, project } = await setUp();
  await host.run('/ask why?');
  await conversation.storeCharges();
  expect(listConversations(project)).toEqual([]);

  await host.session.send({ text: 'go' }, host.dialogue.signal);
  await host.run('/ask how?');
  await conversation.storeCharges();
  expect(conversation.usage.cost).toBeCloseTo(0.003, 6);
  expect(new Conversation(project, conversation.id).usage).toEqual(conversation.usage);
});
