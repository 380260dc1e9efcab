/** The first code to run, as CommonJS in the bundle. It loads the rest through the code cache. */

import fs from 'node:fs';
import { join } from 'node:path';
import { compiledCodeFolder, findFolders } from '../../config/folders.ts';
import type * as Cli from '../main.ts';
import { CodeCache } from './code-cache.ts';

/** Packages are left to Node, and so is the file that imports them. */
const CHUNK = /^\.\/(?!import\.cjs$).+\.cjs$/;

/** Saving takes some 15 ms, which is lost in a run this long. */
const LONG_RUN_SECONDS = 10;

export function launch(args: string[]): Promise<void> {
  const { state } = findFolders();
  const cache = new CodeCache(compiledCodeFolder(state));
  process.once('exit', () => {
    const isDue = cache.hasMissed || process.uptime() > LONG_RUN_SECONDS;
    // Only a folder that already holds projects is known to lie outside them.
    if (isDue && fs.existsSync(join(state, 'projects'))) cache.save();
  });
  const { main } = chunkLoader(cache)('./cli.cjs') as typeof Cli;
  return main(args);
}

function chunkLoader(cache: CodeCache): (name: string) => unknown {
  const modules = new Map<string, { exports: unknown }>();
  const requireAny = (id: string): unknown => (CHUNK.test(id) ? load(id) : require(id));

  function load(name: string): unknown {
    const loaded = modules.get(name);
    if (loaded) return loaded.exports;

    const file = join(__dirname, name);
    const body = fs.readFileSync(file, 'utf8');
    const source = `(function (exports, require, module, __filename, __dirname) {${body}\n})`;
    const module = { exports: {} };
    modules.set(name, module);
    try {
      const run = cache.compile(name, source, file).runInThisContext();
      run(module.exports, requireAny, module, file, __dirname);
    } catch (error) {
      // As when a package's binary is missing. The next try must fail too, not get half a chunk.
      modules.delete(name);
      throw error;
    }
    return module.exports;
  }
  return load;
}
