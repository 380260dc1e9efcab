/** Ink awaits two things as it is imported, which CommonJS cannot do. */

import { fileURLToPath } from 'node:url';

const YOGA = fileURLToPath(new URL('../src/ui/terminal/yoga.ts', import.meta.url));

const EDITS = [
  // React's developer tools, the other thing that Ink awaits, are not shipped.
  { file: /[\\/]ink[\\/]build[\\/]reconciler\.js$/, from: 'isDev()', to: 'false' },
  // Yoga would fetch its WebAssembly from a `data:` address, and `fetch` takes 100 ms to load.
  { file: /yoga-wasm-base64-esm\.js$/, from: 'typeof fetch', to: '"undefined"' },
];

export const synchronousInk = {
  name: 'synchronous-ink',
  /** Its layout engine, which the REPL now loads before it draws. */
  resolveId: { filter: { id: /^yoga-layout$/ }, handler: () => YOGA },
  transform: {
    filter: { id: EDITS.map(({ file }) => file) },
    handler(code, id) {
      const { from, to } = EDITS.find(({ file }) => file.test(id));
      if (!code.includes(from)) this.error(`${id} no longer holds \`${from}\`.`);
      return code.replaceAll(from, to);
    },
  },
};
