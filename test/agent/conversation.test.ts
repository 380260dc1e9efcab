import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { latestConversation } from '../../src/agent/conversation.ts';
import { agentIn, patch, read, write } from '../support/agent.ts';
import { makeFolder, makeRepo, numberedLines, readText, writeFiles } from '../support/folders.ts';

const lastMessage = (agent: any) => agent.model.requests.at(-1).messages.at(-1).content;
const systemPrompt = (agent: any) => agent.model.requests[0].messages[0].content;

describe('a conversation', () => {
  it('goes on after a restart, with its draft, cost, reasoning and what the model saw', async () => {
    const root = makeFolder({ f: numberedLines(30) });
    const first = await agentIn(root);
    const details = [
      { type: 'reasoning.encrypted', data: 'opaque', format: 'google-gemini-v1', index: 0 },
    ];
    await first.turn('look', [{ ...read('f'), reasoningDetails: details }, 'Seen.']);
    writeFiles(root, { f: numberedLines(30, { 30: 'mine' }) });

    const conversation = latestConversation(first.setup.project);
    const agent = await agentIn(root, {
      home: first.home,
      session: { conversation },
      settings: { baseUrl: first.model.url },
    });
    first.model.push(write('f', numberedLines(30, { 1: 'draft' })), 'Done.');
    await agent.turn('change it', []);
    await agent.workspace.apply();

    expect(readText(root, 'f')).toBe(numberedLines(30, { 1: 'draft', 30: 'mine' }));
    expect(agent.draft.id).toBe(first.draft.id);
    expect(first.model.requests.at(-1)?.messages[2].reasoning_details).toEqual(details);
    expect(conversation.usage.cost).toBeCloseTo(0.004);
    expect(conversation.transcript.map(({ text }) => text)).toEqual([
      'look',
      'Seen.',
      'change it',
      'Done.',
    ]);
  });

  it('is kept through an undo, and the model is told once what was undone', async () => {
    const agent = await agentIn(makeFolder({ a: '1' }));
    await agent.turn('bump it', [patch('a', '1', '2'), 'Done.']);
    await agent.workspace.step('undo');

    await agent.turn('next', ['Ok.']);
    expect(lastMessage(agent)).toMatch(/undid the turn "bump it".* in a\.]\n\nnext$/);
    await agent.turn('more', ['Ok.']);
    expect(lastMessage(agent)).toBe('more');
  });

  it('tells a new conversation what its draft already holds', async () => {
    const first = await agentIn(makeFolder());
    await first.use(write('a', 'a'));
    const agent = await agentIn(first.draft.project.root, {
      home: first.home,
      session: { draft: first.draft },
    });
    await agent.turn('go on', ['Ok.']);
    expect(lastMessage(agent)).toContain('already has changes to a');
  });
});

describe("the project's instructions", () => {
  it('are given from the root down to the launch folder, the nearest last', async () => {
    const root = makeRepo({
      'AGENTS.md': '\ufeffroot\r\nrule',
      'CLAUDE.md': 'claude rule',
      'app/agents.md': 'app rule',
      'lib/AGENTS.md': 'lib rule',
    });
    const agent = await agentIn(join(root, 'app'));
    await agent.turn('hi', ['Hello.']);
    expect(systemPrompt(agent)).toMatch(
      /Commands start in app\/.*claude rule.*:\nroot\nrule.*app rule$/s,
    );
  });

  it('of another folder come once, with the first result about a file in it', async () => {
    const agent = await agentIn(makeFolder({ 'lib/AGENTS.md': 'lib rule', 'lib/deep/a': 'a' }));
    expect(await agent.use(read('lib/deep/a'))).toMatch(/files under lib\/.*lib rule/s);
    expect(await agent.use(read('lib/deep/a'))).toBe('1\ta');
  });

  it('are given once when linked, and never from outside the project or from a secret', async () => {
    const root = makeRepo({ 'AGENTS.md': 'one rule', '.env': 'PLANTED', 'app/a': '' });
    fs.symlinkSync('AGENTS.md', join(root, 'CLAUDE.md'));
    fs.symlinkSync(join(makeFolder({ x: 'PLANTED' }), 'x'), join(root, 'app/AGENTS.md'));
    fs.symlinkSync('../.env', join(root, 'app/CLAUDE.md'));
    const agent = await agentIn(join(root, 'app'));
    await agent.turn('hi', ['Hello.']);
    expect(systemPrompt(agent).match(/one rule|PLANTED/g)).toEqual(['one rule']);
  });
});
