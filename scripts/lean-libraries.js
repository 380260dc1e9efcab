/** What some libraries need in order to be bundled, rather than installed whole, or to start fast. */

import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** dockerode's ssh and BuildKit clients, which bring gRPC and an addon that compiles at install. */
const UNUSED = /[\\/](docker-modem[\\/]lib[\\/]ssh|dockerode[\\/]lib[\\/](session|buildkit))\.js$/;

const leaveOutUnused = {
  name: 'leave-out-unused',
  load: {
    filter: { id: UNUSED },
    handler(id) {
      const message = `Hamster is built without dockerode's ${basename(id, '.js')} client.`;
      return `module.exports = () => { throw new Error(${JSON.stringify(message)}); };`;
    },
  },
};

const WASM = 'tiktoken_bg.wasm';

/** tiktoken reads its WebAssembly from beside its code. The rest of its package is not needed. */
const placeTiktoken = {
  name: 'place-tiktoken',
  transform: {
    filter: { id: /[\\/]tiktoken[\\/]tiktoken\.cjs$/ },
    async handler(_, id) {
      const source = await readFile(join(dirname(id), WASM));
      this.emitFile({ type: 'asset', fileName: WASM, source });
    },
  },
};

const PLAIN_HEADERS = fileURLToPath(new URL('../src/model/plain-headers.ts', import.meta.url));

/** Gives OpenAI's client our own class in place of the global `Headers`. That class says why. */
const plainHeaders = {
  name: 'plain-headers',
  transform: {
    filter: { id: /[\\/]node_modules[\\/]openai[\\/].*\.mjs$/, code: /(new|instanceof) Headers\b/ },
    handler: (code) =>
      `import { PlainHeaders as Headers } from ${JSON.stringify(PLAIN_HEADERS)};${code}`,
  },
};

export const leanLibraries = [leaveOutUnused, placeTiktoken, plainHeaders];
