/** Ink awaits two things as it is imported, which CommonJS cannot do. */

import { fileURLToPath } from 'node:url';

const YOGA = fileURLToPath(new URL('../src/ui/terminal/yoga.ts', import.meta.url));

export const synchronousInk = {
  name: 'synchronous-ink',
  /** Its layout engine, which the REPL now loads before it draws. */
  resolveId: { filter: { id: /^yoga-layout$/ }, handler: () => YOGA },
  /** React's developer tools, which are not shipped. */
  transform: {
    filter: { id: /[\\/]ink[\\/]build[\\/]reconciler\.js$/ },
    handler: (code) => code.replaceAll('isDev()', 'false'),
  },
};
