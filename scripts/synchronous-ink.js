/**
 * Ink awaits two things as it is imported, which CommonJS cannot do: its layout engine, Yoga, and
 * React's developer tools. `npm run bench start-up` shows what CommonJS and these edits save.
 */

import { fileURLToPath } from 'node:url';

const YOGA = fileURLToPath(new URL('../src/ui/terminal/yoga.ts', import.meta.url));

export const synchronousInk = [
  // Ink gets Yoga from a file of ours, which the REPL fills before it draws.
  {
    name: 'yoga-loaded-later',
    resolveId: { filter: { id: /^yoga-layout$/ }, handler: () => YOGA },
  },
  replaceText('ink-without-devtools', /[\\/]ink[\\/]build[\\/]reconciler\.js$/, 'isDev()', 'false'),
  // Yoga would fetch its WebAssembly from a `data:` address, and Node is slow to load `fetch`.
  replaceText('yoga-without-fetch', /yoga-wasm-base64-esm\.js$/, 'typeof fetch', '"undefined"'),
];

/** A plugin that edits a library's file. If a new version lacks the text, the build fails. */
function replaceText(name, file, from, to) {
  return {
    name,
    transform: {
      filter: { id: file },
      handler(code, id) {
        if (!code.includes(from)) this.error(`${id} no longer holds \`${from}\`.`);
        return code.replaceAll(from, to);
      },
    },
  };
}
