/** What MCP adds to a file tool: a call over stdio, against an empty round trip plus a direct call. */

import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { median, time } from './support/timing.js';
import { withParts } from './support/with-parts.js';

const LAUNCHER = fileURLToPath(new URL('../bin/hamster.js', import.meta.url));
const WARM_UP = 200;
const ROUNDS = 600;
const TARGET = 2;

const CALLS = {
  read_file: () => ({ filepath: 'notes.txt' }),
  edit_file_patch: (round) => ({
    filepath: 'notes.txt',
    target_text: `round ${round}.`,
    replacement_text: `round ${round + 1}.`,
  }),
  write_file: (round) => ({ filepath: 'new.txt', content: `round ${round}\n` }),
};

export function measure(launcher = LAUNCHER) {
  return withParts('mcp', async (parts) => {
    const scratch = fs.mkdtempSync(join(tmpdir(), 'hamster-bench-'));
    const cwd = join(scratch, 'project');
    fs.mkdirSync(cwd);
    const lines = Array.from({ length: 200 }, (_, line) => `This is line ${line} of the notes.\n`);
    fs.writeFileSync(join(cwd, 'notes.txt'), `round 0.\n${lines.join('')}`);
    const envFor = (home) => ({ HAMSTER_HOME: join(scratch, home), HAMSTER_LSP: 'off' });

    const empty = await connect({ args: [parts.program, '--serve-nothing'] });
    const served = await connect({ args: [launcher, 'mcp', 'serve'], cwd, env: envFor('served') });
    try {
      const direct = await parts.directCaller(cwd, envFor('direct'));
      const rows = [];
      for (const name of Object.keys(CALLS)) rows.push(await compare(name, served, empty, direct));
      return rows;
    } finally {
      await Promise.all([empty.close(), served.close()]);
      fs.rmSync(scratch, { recursive: true });
    }
  });
}

async function connect(start) {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, ...start }));
  return client;
}

async function compare(name, served, empty, direct) {
  const sides = [
    (args) => served.callTool({ name, arguments: args }),
    () => empty.callTool({ name: 'nothing' }),
    (args) => direct(name, args),
  ];
  const times = sides.map(() => []);
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    // In an order that turns, so that a busy machine slows all alike.
    for (const side of sides.map((_, place) => (place + round) % sides.length)) {
      const taken = await time(async () => {
        const result = await sides[side](CALLS[name](round));
        if (result.isError) throw new Error(JSON.stringify(result));
      });
      if (round >= WARM_UP) times[side].push(taken);
    }
  }
  const [whole, trip, alone] = times.map(median);
  return {
    name: `${name} over MCP, against an empty round trip plus the direct call`,
    ratio: whole / (trip + alone),
    target: TARGET,
    detail: `${whole.toFixed(2)} ms against ${trip.toFixed(2)} + ${alone.toFixed(2)} ms`,
  };
}
