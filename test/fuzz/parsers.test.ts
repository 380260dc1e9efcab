/** Whatever comes in, a parser gives a sound result or an error that was written for the user. */

import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readChecklist } from '../../src/briefs/import/checklist.ts';
import { readTaskMaster } from '../../src/briefs/import/task-master.ts';
import { parseBriefFile, parseTaskFile } from '../../src/briefs/parse-document.ts';
import { withField } from '../../src/briefs/write/set-field.ts';
import { parseSettingsText, type WrittenSetting } from '../../src/config/settings-file.ts';
import { HamsterError } from '../../src/platform/errors.ts';
import { quoteWord } from '../../src/platform/shell-words.ts';
import { judgeCommand } from '../../src/sandbox/policy/judge.ts';
import { applyPatch } from '../../src/tools/files/apply-patch.ts';
import { connect } from '../model/harness.ts';
import { delta } from '../support/scripted-model.ts';
import { countCases, seeded } from '../support/seeded.ts';

function unlessRefused<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof HamsterError) return undefined;
    throw error;
  }
}

/** Text made mostly of a language's own pieces, which reaches further than random characters. */
function soupOf(pieces: string[], maxLength = 25) {
  const piece = fc.oneof(
    { arbitrary: fc.constantFrom(...pieces), weight: 15 },
    { arbitrary: fc.string({ unit: 'binary', maxLength: 2 }), weight: 1 },
  );
  return fc.array(piece, { maxLength, size: 'max' }).map((all) => all.join(''));
}

/** Mostly the usual value, and now and then any JSON. */
function odd<T>(usual: fc.Arbitrary<T>) {
  return fc.oneof({ arbitrary: usual, weight: 20 }, { arbitrary: fc.jsonValue(), weight: 1 });
}

describe('a patch', () => {
  const pieces = ['a', 'b', 'é', '語', ' ', '  ', '\t', '\n', '\n', '\r\n', '$&', '// ...'];
  const [text, small] = [soupOf(pieces), soupOf(pieces, 5)];
  const visible = (content: unknown) => `${content}`.replace(/[ \t\r\n\ufeff]/g, '');

  it('changes nothing but white space and one place that reads like its target', () => {
    const cases = countCases('exact', 'loose', 'refused');
    const property = fc.property(text, small, text, small, (head, middle, tail, replacement) => {
      const content = Buffer.from(head + middle + tail);
      const target = middle.replaceAll('\r', '').replaceAll(' \n', '\n');
      const patched = unlessRefused(() => applyPatch('file', content, { target, replacement }));
      if (!patched) return cases.reach('refused');
      cases.reach(content.includes(target) ? 'exact' : 'loose');

      const [was, gone, put] = [content, target, replacement].map(visible);
      const outcomes = Array.from({ length: was.length + 1 }, (_, at) => at)
        .filter((at) => was.startsWith(gone, at))
        .map((at) => was.slice(0, at) + put + was.slice(at + gone.length));
      expect(outcomes).toContain(visible(patched.content));
    });
    fc.assert(property, seeded(400));
    cases.expectEachReached(5);
  });

  it('leaves any bytes around its target as they were', () => {
    const bytes = fc.uint8Array().map((array) => Buffer.from(array));
    const cases = countCases('patched', 'not UTF-8');
    const property = fc.property(bytes, bytes, (head, tail) => {
      const around = (text: string) => Buffer.concat([head, Buffer.from(`\n${text}\n`), tail]);
      const patch = { target: 'old words', replacement: 'new' };
      const patched = unlessRefused(() => applyPatch('file', around('old words'), patch));
      if (!patched) return;
      cases.reach('patched');
      if (!isUtf8(around(''))) cases.reach('not UTF-8');
      expect(patched.content).toEqual(around('new'));
    });
    fc.assert(property, seeded(100));
    cases.expectEachReached(20);
  });
});

describe('a command', () => {
  const options = {
    isJail: false,
    allowedPrograms: [],
    projectRoot: '/app',
    shell: 'bash',
  } as const;
  const syntax =
    'a ls sh -c eval env xargs $( ) ( ` " \' \\ ; & && | < > << <<< <( { } ${ $(( [[ ]]';
  const words = 'if then fi for in do done case esac ;; function = x= # * ~ $x !';
  const line = soupOf([...`${syntax} ${words}`.split(' '), ...' '.repeat(20), '\n']);

  it('is always judged', async () => {
    const cases = countCases('allow', 'refuse');
    const property = fc.asyncProperty(line, async (typed) => {
      const { verdict } = await judgeCommand(typed, options);
      expect(['allow', 'refuse']).toContain(verdict);
      cases.reach(verdict);
    });
    await fc.assert(property, seeded(400));
    cases.expectEachReached(10);
  });

  it('never passes for allowlisted with an unknown program before or after quoted text', async () => {
    const joint = fc.constantFrom(';', '&&', '||', '|', '&', '\n');
    const cases = countCases('allowed');
    const property = fc.asyncProperty(line, joint, async (noise, between) => {
      const parts = [`echo ${quoteWord(noise)}`, 'stranger'];
      for (const typed of [parts, parts.toReversed()].map((both) => both.join(between))) {
        const judgement = await judgeCommand(typed, options);
        if (judgement.verdict === 'refuse') continue;
        cases.reach('allowed');
        expect(judgement.parts).toContainEqual({
          text: 'stranger',
          program: 'stranger',
          isAllowlisted: false,
        });
      }
    });
    await fc.assert(property, seeded(100));
    cases.expectEachReached(50);
  });
});

describe('a brief', () => {
  const names = ['status', 'title', 'depends_on', 'priority', '__proto__', '<<', 'x'];
  const yaml = [
    ': ',
    ':',
    '- ',
    '? ',
    '[',
    ']',
    '{',
    '}',
    ',',
    '"',
    "'",
    '|',
    '>',
    ' #',
    '&a ',
    '*a',
  ];
  const rest = ['\n', '\n', '\n  ', '\r\n', '\t', '\u00a0', '---', '!!set ', 'A-1', 'done', 'a'];
  const file = soupOf([...names.map((name) => `\n${name}: `), ...yaml, ...rest], 10).map((matter) =>
    Buffer.from(`---\ndisplay_id: A-1\n${matter}\n---\n# Title\n`),
  );

  it('is read or refused, and setting its status changes nothing else', () => {
    const cases = countCases('brief', 'changed', 'refused');
    const property = fc.property(file, (content) => {
      if (unlessRefused(() => parseBriefFile('brief.md', content))) cases.reach('brief');
      const task = unlessRefused(() => parseTaskFile('A-1.md', content));
      const changed = task && unlessRefused(() => withField(content, 'status', 'done'));
      if (!changed) return cases.reach('refused');
      cases.reach('changed');
      expect(parseTaskFile('A-1.md', changed)).toEqual({ ...task, status: 'done' });
    });
    fc.assert(property, seeded(400));
    cases.expectEachReached(20);
  });

  it('is imported from any checklist or Task Master file, or refused', () => {
    const markdown = soupOf([
      '- [ ] ',
      '- [x] ',
      '* ',
      '1. ',
      '# ',
      '```',
      '\n',
      '\n  ',
      '\t',
      'a',
    ]);
    const id = odd(fc.constantFrom(1, 2, '1', '1.1'));
    const status = odd(fc.constantFrom('pending', 'in-progress', 'done', 'deferred', null));
    const fields = { id, title: fc.string(), dependencies: fc.array(id, { maxLength: 2 }), status };
    const subtasks = fc.array(fc.record(fields), { maxLength: 2 });
    const task = fc.record({ ...fields, subtasks }, { requiredKeys: ['id', 'title'] });
    const tag = fc.record({ tasks: fc.array(task, { maxLength: 4 }) });
    const json = fc.oneof(fc.jsonValue({ maxDepth: 1 }), tag, fc.record({ master: tag }));
    const cases = countCases('checklist', 'no checklist', 'Task Master', 'no Task Master');
    const property = fc.property(markdown, json, (text, value) => {
      const checklist = unlessRefused(() => readChecklist(Buffer.from(text), 'Title'));
      cases.reach(checklist ? 'checklist' : 'no checklist');
      const taskMaster = unlessRefused(() => readTaskMaster(value, {}, 'Title'));
      cases.reach(taskMaster ? 'Task Master' : 'no Task Master');
      for (const imported of [checklist, taskMaster])
        expect(imported?.outline.tasks).not.toEqual([]);
    });
    fc.assert(property, seeded(100));
    cases.expectEachReached(5);
  });
});

it('a settings file is read or refused with its name', () => {
  const noise = soupOf([...'{}[],:"1\n', '"view":', '"mode":', '//', '/*'], 4);
  const member = fc.constantFrom(
    '"mode":"ask",',
    '"view":{"kind":1},',
    '"a":[1,],',
    '/* */',
    '//\n',
  );
  const text = fc
    .array(fc.oneof({ arbitrary: member, weight: 4 }, noise))
    .map((all) => all.join(''));
  const cases = countCases('read', 'refused');
  const property = fc.property(text, (written) => {
    let settings: WrittenSetting[];
    try {
      settings = parseSettingsText(`{${written}}`, 'config.json');
    } catch (error) {
      expect(error).toBeInstanceOf(HamsterError);
      expect(error.message).toContain('config.json');
      return cases.reach('refused');
    }
    if (settings.length > 0) cases.reach('read');
    for (const { place } of settings) expect(place).toContain('config.json');
  });
  fc.assert(property, seeded(200));
  cases.expectEachReached(5);
});

it("a model's stream ends in a reply that can be sent back, or in a model error", async () => {
  const some = (fields: object) => fc.record(fields, { requiredKeys: [] });
  const words = odd(soupOf(['{', '}', '{}', '"a":1', '"', '[', '<think>', '</think>', ' '], 4));
  const call = some({
    index: odd(fc.nat(2)),
    id: odd(fc.constantFrom('a', 'b', '')),
    function: some({ name: odd(fc.constantFrom('read_file', 'a b', '')), arguments: words }),
  });
  const detail = some({ type: fc.constant('reasoning.text'), text: words, signature: words });
  const fields = some({
    content: words,
    tool_calls: fc.array(call, { maxLength: 3 }),
    reasoning_details: fc.array(detail, { maxLength: 2 }),
  });
  const frame = fc.oneof(
    { arbitrary: fields.map((value) => delta(value)), weight: 10 },
    { arbitrary: some({ choices: fc.jsonValue(), error: fc.jsonValue() }), weight: 1 },
    { arbitrary: soupOf(['data:', 'event: ', ':', '\n', '\n\n', '\r', '[DONE]', '{}']), weight: 1 },
  );

  const cases = countCases('error', 'calls', 'several calls');
  let frames: unknown[] = [];
  const { numRuns, seed } = seeded(100);
  const script = Array.from({ length: numRuns * 10 }, () => () => ({ frames }));
  const { ask } = await connect(script, { settings: { request: { attempts: 1 } } });
  const property = fc.asyncProperty(fc.array(frame, { maxLength: 6 }), async (chosen) => {
    frames = [...chosen, delta({}, 'stop')];
    const reply = await ask().catch((error) => void expect(error).toBeInstanceOf(HamsterError));
    if (!reply) return cases.reach('error');
    const calls = reply.message.toolCalls;
    if (calls.length > 0) cases.reach('calls');
    if (calls.length > 1) cases.reach('several calls');
    expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
    for (const { name, arguments: json } of calls) {
      expect(name).toMatch(/^[\w-]{1,64}$/);
      expect(Object.getPrototypeOf(JSON.parse(json))).toBe(Object.prototype);
    }
  });
  await fc.assert(property, { numRuns, seed });
  cases.expectEachReached();
});
