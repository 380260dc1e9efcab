/**
 * How Hamster's own code gets into a container: it is sent at each start. So an image needs only
 * Node and git, and a snapshot outlives an upgrade of Hamster.
 */

import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { PLACES } from './protocol.ts';

/** The bundle's folder. */
export const OWN_PROGRAM = dirname(fileURLToPath(import.meta.url));

/** How long an aborted guest has to send its report. */
export const GRACE_MS = 15_000;

/**
 * Reads the packed program, which is the last line before a NUL, and runs it. Its timer keeps the time
 * limit even if Hamster hangs. Kubernetes would expand a dollar sign, so it has none.
 */
const BOOT = `
const fs = require('fs'), path = require('path'), zlib = require('zlib');
const [major, minor] = process.versions.node.split('.').map(Number);
function refuse(why) {
  console.error(why);
  process.exit(1);
}
if (major < 20 || (major === 20 && minor < 19)) refuse('its Node is ' + process.version + '.');
if (require('child_process').spawnSync('git', ['--version']).error) refuse('it has no git.');
async function boot(input, output) {
  let text = '';
  for await (const chunk of input.iterator({ destroyOnReturn: false })) {
    text += chunk;
    if (chunk.at(-1) === 0) break;
  }
  if (!text.endsWith('\\0')) process.exit(1);
  const files = JSON.parse(text.slice(text.lastIndexOf('\\n'), -1));
  for (const name in files) {
    const file = path.join('${PLACES.program}', name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, zlib.gunzipSync(Buffer.from(files[name], 'base64')), { mode: 0o755 });
  }
  (await import('${PLACES.program}/guest.js')).serve({ input, output });
}`;

/** `connect` is code that calls `boot` with the two ends of the link, or `refuse` with a reason. */
export function guestCommand(connect: string, timeoutMs: number): string[] {
  const limit = `setTimeout(() => process.exit(124), ${Math.ceil(timeoutMs) + GRACE_MS});`;
  return ['node', '-e', [BOOT, limit, connect].join('\n')];
}

/** This machine's ripgrep serves if it runs there. Else the image must have one. */
const RIPGREP = `
import { spawnSync } from 'node:child_process';
const sent = '${PLACES.program}/rg';
export const rgPath = spawnSync(sent, ['--version']).status === 0 ? sent : 'rg';`;

const packedPrograms = new Map<string, Promise<Buffer>>();

export function packedProgramOf(program: string): Promise<Buffer> {
  const packed = packedPrograms.get(program) ?? pack(program);
  packedPrograms.set(program, packed);
  packed.catch(() => packedPrograms.delete(program));
  return packed;
}

async function pack(program: string): Promise<Buffer> {
  const files: Record<string, string | Buffer> = {
    'package.json': '{"type":"module"}',
    'node_modules/@vscode/ripgrep/package.json': '{"type":"module","exports":"./index.js"}',
    'node_modules/@vscode/ripgrep/index.js': RIPGREP,
    // The guest shares modules with the store, but opens no database.
    'node_modules/libsql/index.js': '',
  };
  const chunks = fs.readdirSync(program).filter((name) => /\.(c?js|wasm)$/.test(name));
  const sources = chunks.map((name): [string, string] => [name, join(program, name)]);
  if (process.platform === 'linux') sources.push(['rg', (await import('@vscode/ripgrep')).rgPath]);
  for (const [name, source] of sources) files[name] = await fs.promises.readFile(source);

  for (const [name, content] of Object.entries(files)) {
    files[name] = (await promisify(gzip)(content, { level: 1 })).toString('base64');
  }
  return Buffer.from(`\n${JSON.stringify(files)}\0`);
}
