/** A damaged state file is reported once and kept. It never passes for an empty one. */

import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Conversation, listConversations } from '../../src/agent/conversation.ts';
import { findVerdict } from '../../src/checks/verdict-store.ts';
import { readPrivateSettings } from '../../src/config/private-settings.ts';
import { isTrusted, trustFile } from '../../src/config/trust.ts';
import { currentDraft } from '../../src/draft/drafts.ts';
import { Project } from '../../src/draft/project.ts';
import { findSetAside } from '../../src/platform/damage.ts';
import { HamsterError } from '../../src/platform/errors.ts';
import { ViewLayer } from '../../src/sandbox/views/layer.ts';
import { PermissionRules } from '../../src/tools/permission/rules.ts';
import { InputHistory } from '../../src/ui/input/composer.ts';
import { ShipJournal, shipFolder } from '../../src/workflows/ship/journal.ts';
import { editDraft } from '../support/drafts.ts';
import { RELEASES, unpackState } from '../support/release-state.ts';
import { countCases, seeded } from '../support/seeded.ts';

const { root, home } = unpackState(join(RELEASES, '0.1.0.json.br'));
const folders = { config: home, state: home };
const project = Project.open(root, home);
const draft = currentDraft(project);
const [{ id }] = listConversations(project);
const ship = shipFolder(project, { slug: 'demo' });
const readSettings = () => readPrivateSettings(folders, root);
const typed = new InputHistory(project.folder);
typed.add('hello');
trustFile(folders, 'trusted.json', '{}');

/** How many messages are left. An endpoint refuses a call with no result, and the reverse. */
function countMessages() {
  const conversation = new Conversation(project, id);
  let open: string[] = [];
  for (const message of conversation.messages) {
    if (message.role === 'tool') expect(open.splice(0, 1)).toHaveLength(1);
    else expect(open).toEqual([]);
    if (message.role === 'assistant') open = message.toolCalls.map((call) => call.id);
  }
  expect(conversation.unansweredCalls()).toHaveLength(open.length);
  return conversation.messages.length;
}

/** Each file, and how many things its reader finds in it. */
const STATE: Record<string, [file: string, count: () => unknown]> = {
  "a draft's log": [join(draft.folder, 'log.jsonl'), () => currentDraft(project).history.revision],
  'a conversation': [join(project.folder, `conversations/${id}.jsonl`), countMessages],
  "a ship's journal": [
    join(ship, 'journal.jsonl'),
    () => ShipJournal.find(ship)?.all('wave', 'fork', 'built').length ?? 0,
  ],
  'the rules': [
    join(project.folder, 'permissions.json'),
    () => new PermissionRules(project).list().length,
  ],
  'the verdicts': [
    join(draft.folder, 'verdicts.json'),
    async () => (await findVerdict(draft, [], { paths: ['new.txt'] }))?.results.length ?? 0,
  ],
  'what was typed': [join(project.folder, 'input-history.json'), () => typed.entries().length],
  'a record of trust': [
    join(home, 'trusted', fs.readdirSync(join(home, 'trusted'))[0]),
    () => [isTrusted(folders, 'trusted.json', '{}')].length,
  ],
  "a view's layer": [join(draft.folder, 'view/layer.json'), () => new ViewLayer(draft).output.size],
  "a project's settings": [
    readSettings().file,
    () => Object.keys(readSettings().content.settings).length,
  ],
};

/** Settings are the user's own. A layer goes aside with its whole view, when a workspace opens. */
const STAYING = ["a view's layer", "a project's settings"];

const damage = fc.record({
  kind: fc.constantFrom('cut', 'zeroed', 'flipped', 'inserted'),
  at: fc.integer({ min: 0, max: 100_000 }),
  length: fc.integer({ min: 1, max: 5000 }),
  byte: fc.integer({ min: 1, max: 255 }),
});

function damaged(whole: Buffer, { kind, at: anywhere, length, byte }) {
  const at = anywhere % whole.length;
  const copy = Buffer.from(whole);
  if (kind === 'cut') return copy.subarray(0, at);
  if (kind === 'zeroed') return copy.fill(0, at, Math.min(at + length, copy.length));
  if (kind === 'flipped') return copy.fill(copy[at] ^ byte, at, at + 1);
  return Buffer.concat([copy.subarray(0, at), Buffer.of(byte), copy.subarray(at)]);
}

const linesOf = (bytes: Buffer) => bytes.toString().split('\n').slice(0, -1);

it.each(Object.keys(STATE))('%s', async (name) => {
  const [file, count] = STATE[name];
  const whole = fs.readFileSync(file);
  const wholeCount = await count();
  expect(wholeCount).toBeGreaterThan(0);

  async function expectReported({ message }: HamsterError, bytes: Buffer) {
    expect(message).toContain(file);
    const kept = findSetAside(file);
    if (STAYING.includes(name) || message.includes('has format')) {
      expect([kept, fs.readFileSync(file)]).toEqual([[], bytes]);
      return;
    }
    expect(message).toContain(`kept as ${kept[0]}`);
    const left = await count();
    expect([findSetAside(file), fs.readFileSync(kept[0])]).toEqual([[kept[0]], bytes]);
    if (!fs.existsSync(file)) return;
    // A log loses no more than its damaged lines, but for the results of a call that was in one.
    const lost = linesOf(whole).filter((line) => !linesOf(bytes).includes(line));
    const calls = lost.join('').match(/"arguments"/g) ?? [];
    expect(left).toBeGreaterThanOrEqual(wholeCount - lost.length - calls.length);
  }

  const cases = countCases('reported');
  const property = fc.asyncProperty(damage, async (how) => {
    const bytes = damaged(whole, how);
    fs.writeFileSync(file, bytes);
    try {
      const found = await (async () => count())().catch((error) => error);
      if (found instanceof HamsterError) {
        cases.reach('reported');
        return await expectReported(found, bytes);
      }
      expect(fs.readFileSync(file).equals(bytes)).toBe(true);
      // No reader can tell a log that has lost its end from one whose last write was cut short.
      const isCut = file.endsWith('.jsonl') && how.kind === 'cut';
      if (isCut) expect(found).toBeLessThanOrEqual(wholeCount);
      else if (linesOf(bytes).length < linesOf(whole).length)
        expect(found).toBeGreaterThanOrEqual(wholeCount - 1);
      else expect(found).toBe(wholeCount);
    } finally {
      for (const kept of findSetAside(file)) fs.rmSync(kept);
      fs.writeFileSync(file, whole);
    }
  });
  await fc.assert(property, seeded(60));
  cases.expectEachReached(10);
});

it('keeps a compaction made after the damage was found, and no earlier one past the gap', () => {
  const conversation = new Conversation(project);
  const compact = (target: Conversation, text: string) =>
    target.add({ type: 'compaction', shortened: [{ index: 2, text }], tokens: 1 });
  for (const text of ['one', 'two', 'three']) conversation.addMessage({ role: 'user', text });
  compact(conversation, 'early');
  const file = join(project.folder, `conversations/${conversation.id}.jsonl`);
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"two"', '"two'));

  const reopen = () => new Conversation(project, conversation.id);
  const texts = () => reopen().messages.map(({ text }) => text);
  expect(reopen).toThrow('Line 3 of');
  expect(texts()).toEqual(['one', expect.stringContaining('missing here'), 'three']);
  compact(reopen(), 'late');
  expect(texts()[2]).toBe('late');
});

it('sets the unreadable end of a log aside before it writes on', async () => {
  const [file] = STATE["a draft's log"];
  const whole = fs.readFileSync(file);
  const start = whole.lastIndexOf('\n', -2) + 1;
  fs.writeFileSync(file, whole.fill('?', whole.length - 1));
  await editDraft(currentDraft(project), { 'a.txt': 'third' });
  expect(fs.readFileSync(`${file}.${start}.torn`)).toEqual(whole.subarray(start));
});
