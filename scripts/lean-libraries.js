/** What two libraries need in order to be bundled, rather than installed whole. */

import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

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

export const leanLibraries = [leaveOutUnused, placeTiktoken];
