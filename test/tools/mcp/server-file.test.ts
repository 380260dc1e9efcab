import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { typedServer } from '../../../src/operations/mcp.ts';
import { targetOf, withVariables } from '../../../src/tools/mcp/server-entry.ts';
import { findServers, removeServer, saveServer } from '../../../src/tools/mcp/server-files.ts';
import { makeFolder, readText } from '../../support/folders.ts';

function read(content: string) {
  const home = makeFolder({ 'mcp.json': content });
  const where = { folders: { config: home, state: home }, projectRoot: makeFolder() };
  const { servers, problems } = findServers(where);
  return { servers, entries: servers.map(({ entry }) => entry), problems };
}

const DB = { name: 'db', type: 'stdio', command: 'db', args: ['-p', '80'], env: { N: '1' } };

test.each([
  '{"mcpServers":{"db":{"command":"db","args":["-p","80"],"env":{"N":"1"}}}}',
  '\ufeff// Ours\r\n\r\n{"mcpServers":{"db":{"command":"db","args":["-p",80,],"env":{"N":1}},}}\r\n',
  '{"MCPServers":{"db":{"Type":"STDIO","Command":" db ","Args":["-p",80],"ENV":{"N":1}}}}',
  '{"inputs":[],"servers":{"db":{"command":"db","args":["-p",80],"env":{"N":1},"url":null,"x":1}}}',
])('reads a file as people save it (%#)', (content) => {
  expect(read(content)).toMatchObject({ entries: [DB], problems: [] });
});

test.each(['', '{}', '{"mcpServers":null}'])('takes %j for no servers', (content) => {
  expect(read(content)).toMatchObject({ entries: [], problems: [] });
});

test.each([
  [{ url: 'u' }, { entry: { type: 'http' } }],
  [{ url: 'u', type: 'streamable-http' }, { entry: { type: 'http' } }],
  [{ url: 'u', type: 'SSE' }, { entry: { type: 'sse' } }],
  [{ url: 'u', oauth: { clientId: 'c' } }, { entry: { oauth: { clientId: 'c' } } }],
  [{ url: 'u', disabled: true }, { hold: 'disabled' }],
  [{ url: 'u', enabled: false }, { hold: 'disabled' }],
])('understands %j', (a, expected) => {
  expect(read(JSON.stringify({ mcpServers: { a } })).servers).toMatchObject([expected]);
});

test.each([
  [{}, 'needs a "command"'],
  ['npx a', 'is wrong: expected { "command"'],
  [{ command: 'a', args: '-y b' }, 'is wrong at "args": expected a list'],
  [{ command: 'a', url: 'u' }, 'has both'],
  [{ type: 'ws', url: 'u' }, 'has the type "ws"'],
])('a wrong entry, %j, costs only that server', (bad, problem) => {
  const { entries, problems } = read(JSON.stringify({ mcpServers: { bad, db: DB } }));
  expect(entries).toMatchObject([DB]);
  expect(problems).toEqual([expect.stringContaining(`mcp.json: the server "bad" ${problem}`)]);
});

test.each([
  ['{\n"mcpServers": {"a": {} "b": {}}}', 'line 2: a comma is missing'],
  ['{"db":{"command":"db"}}', 'has no "mcpServers"'],
  ['{"mcpServers":[]}', 'servers go between { and }'],
  [JSON.stringify({ mcpServers: { ...Array(101).fill(DB) } }), 'more than 100 servers'],
  [' '.repeat(300_000), 'larger than'],
])('names the fault of a broken file (%#)', (content, problem) => {
  expect(read(content)).toMatchObject({
    entries: [],
    problems: [expect.stringContaining(problem)],
  });
});

test('fills in variables, once', () => {
  const args = ['A', 'env:A', 'B:-none', 'EMPTY:-none', 'EMPTY'].map((name) => `\${${name}}`);
  const entry = { ...DB, type: 'stdio' as const, args };
  const value = `"\${B}"`;
  expect(withVariables(entry, { A: value, EMPTY: '' })).toEqual({
    ...entry,
    args: [value, value, 'none', 'none', ''],
  });
  expect(() => withVariables(entry, {})).toThrow('The MCP server db needs the variable A.');
});

test('shows an address without its keys', () => {
  const url = 'https://me:word@example.com/mcp?key=1';
  expect(targetOf({ name: 'a', type: 'http', url, headers: {} })).toBe(
    'https://***@example.com/mcp?***',
  );
});

test('adding and removing keep the rest of a file, and leave a broken one alone', async () => {
  const folder = makeFolder({ 'mcp.json': '// Mine\n{ "servers": { "old": 7 } }', broken: '{,' });
  const file = join(folder, 'mcp.json');
  const add = (name: string, to = file) => saveServer(to, typedServer(name, ['run'], {}));
  await Promise.all([add('a'), add('b')]);
  await expect(add('a')).rejects.toThrow('already');
  await removeServer(file, 'old');
  const content = fs.readFileSync(file, 'utf8');
  expect(content).toContain('// Mine');
  expect(read(content)).toMatchObject({ entries: [{ name: 'a' }, { name: 'b' }], problems: [] });
  await expect(add('a', join(folder, 'broken'))).rejects.toThrow('line 1');
  expect(readText(folder, 'broken')).toBe('{,');
});

test.each([
  ['https://example.com', ['a'], {}, "cannot be a server's name"],
  ['a', ['ftp://example.com'], {}, 'one http(s) address'],
  ['a', ['https://example.com'], { header: ['A: b\r\nC: d'] }, 'on one line'],
  ['a', ['https://example.com'], { env: ['A=b'] }, 'is for a program'],
  ['a', ['run'], { env: ['secret'] }, '--env takes NAME=value.'],
])('refuses to add %s %j %j', (name, words, flags, problem) => {
  expect(() => typedServer(name, words, flags)).toThrow(problem);
});
