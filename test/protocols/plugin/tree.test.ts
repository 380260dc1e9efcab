import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import JSZip from 'jszip';
import { describe, expect, it } from 'vitest';
import { parseMarkdownFile } from '../../../src/platform/front-matter.ts';
import { buildTree, CODEX_ZIP } from '../../../src/protocols/plugin/tree.ts';
import { RECEIPT, writeTree } from '../../../src/protocols/plugin/write-tree.ts';
import { REVIEWER_PROMPT } from '../../../src/workflows/code-review/prompts.ts';
import { SIMPLIFY_REQUEST, WORKER_PROMPT } from '../../../src/workflows/ship/prompts.ts';
import { makeFolder, readText, snapshot, writeFiles } from '../../support/folders.ts';
import { offerIn } from '../mcp/client.ts';
import { codexListing, frontMatter, SCHEMAS } from './schemas.ts';

const SKILLS = 'ask-hamster plan-hamster qa resume-hamster retro review-hamster setup ship';

const tree = await buildTree();
const paths = [...tree.keys()].sort();
const textOf = (path: string) => String(tree.get(path));
const treeOf = (files: Record<string, string>) =>
  new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)]));

describe('the plugin', () => {
  it('has eight skills, each one file of under 8,000 bytes that stands alone', () => {
    const files = paths.filter((path) => path.startsWith('skills/'));
    expect(files).toEqual(SKILLS.split(' ').map((name) => `skills/${name}/SKILL.md`));
    for (const path of files) {
      const { fields, body } = parseMarkdownFile(tree.get(path));
      expect(frontMatter.parse(fields).name).toBe(path.split('/')[1]);
      expect(tree.get(path).length).toBeLessThan(8000);
      expect(body).not.toMatch(/\.\.\/|SKILL\.md|PLUGIN_ROOT/);
    }
  });

  it("has two workers, made from ship's own prompts", () => {
    const prompts = {
      'task-executor': [WORKER_PROMPT],
      'wave-reviewer': [REVIEWER_PROMPT, SIMPLIFY_REQUEST],
    };
    for (const [name, parts] of Object.entries(prompts)) {
      const { fields, body } = parseMarkdownFile(tree.get(`agents/${name}.md`));
      expect(frontMatter.parse(fields).name).toBe(name);
      for (const part of parts) expect(body).toContain(part);
      const claudes = parseMarkdownFile(tree.get(`claude/agents/${name}.md`));
      expect(claudes).toMatchObject({ body, fields: { disallowedtools: expect.any(String) } });
    }
  });

  it('names only tools and arguments that the server has', async () => {
    const { offer } = await offerIn(makeFolder());
    const known = offer.tools.flatMap(({ name, schema }) => [
      name,
      ...Object.keys(schema.properties),
    ]);
    const texts = paths.filter((path) => path.endsWith('.md')).map(textOf);
    const named = new Set([offer.instructions, ...texts].join().match(/\b[a-z]+(_[a-z]+)+\b/g));
    expect(named.size).toBeGreaterThan(20);
    expect([...named].filter((word) => !known.includes(word))).toEqual([]);
  });

  it('has valid manifests, whose paths all exist, and no hook or script', () => {
    expect(paths.filter((path) => path.endsWith('.json'))).toEqual(Object.keys(SCHEMAS).sort());
    for (const [path, schema] of Object.entries(SCHEMAS)) {
      expect(schema.safeParse(JSON.parse(textOf(path))).error, path).toBeUndefined();
    }
    const named = Object.keys(SCHEMAS).flatMap((path) =>
      Array.from(textOf(path).matchAll(/"\.\/([^"]*)"/g), ([, target]) => target),
    );
    expect(named).toEqual(expect.arrayContaining(['skills/', 'pi/hamster.js']));
    expect(named.filter((target) => !paths.some((path) => path.startsWith(target)))).toEqual([]);
  });

  it('gives Pi the server', async () => {
    const registered = [];
    const source = encodeURIComponent(textOf('pi/hamster.js'));
    const extension = await import(`data:text/javascript,${source}`);
    extension.default({ registerMcpServer: (...args) => registered.push(args) });
    expect(registered).toMatchObject([['hamster', { command: 'hamster', args: ['mcp', 'serve'] }]]);
  });

  it("has the same skills in Codex's directory zip, and the same bytes each time", async () => {
    const zip = await JSZip.loadAsync(tree.get(CODEX_ZIP), { checkCRC32: true });
    codexListing.parse(JSON.parse(await zip.file('.codex-plugin/plugin.json').async('text')));
    for (const path of paths.filter((path) => /^(skills|assets)\//.test(path))) {
      expect(await zip.file(path).async('text')).toBe(textOf(path));
    }
    expect(await buildTree()).toEqual(tree);
  });
});

describe('an export', () => {
  it("updates its own files, and leaves the user's", () => {
    const folder = join(makeFolder(), 'new', 'plugin');
    writeTree(folder, treeOf({ 'a/one': '1', old: 'x', edited: 'x' }));
    writeFiles(folder, { 'a/mine': 'mine', edited: 'mine' });
    writeTree(folder, treeOf({ 'a/one': '2' }));
    expect(Object.keys(snapshot(folder))).toEqual([RECEIPT, 'a', 'a/mine', 'a/one', 'edited']);
    expect(readText(folder, 'a/one')).toBe('2');
  });

  it.each(
    Object.entries({
      'a file of the same name': (folder) => writeFiles(folder, { 'package.json': '{}' }),
      'a file where a folder belongs': (folder) => writeFiles(folder, { skills: 'mine' }),
      'a link': (folder) => fs.symlinkSync(makeFolder(), join(folder, 'agents')),
      'an edit to an earlier export': (folder) => {
        writeTree(folder, tree);
        writeFiles(folder, { 'skills/ship/SKILL.md': 'mine' });
      },
    }),
  )('writes nothing over %s', (_, prepare) => {
    const folder = makeFolder();
    prepare(folder);
    const before = snapshot(folder);
    expect(() => writeTree(folder, tree)).toThrow('Nothing was written');
    expect(snapshot(folder)).toEqual(before);
  });

  it('removes nothing outside its folder, whatever the receipt says', () => {
    const outer = makeFolder({ mine: '' });
    const files = { '../mine': createHash('sha256').digest('hex') };
    writeFiles(outer, { [`plugin/${RECEIPT}`]: JSON.stringify({ format: 1, files }) });
    expect(() => writeTree(join(outer, 'plugin'), tree)).toThrow('damaged');
    expect(readText(outer, 'mine')).toBe('');
  });
});
