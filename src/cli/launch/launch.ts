/**
 * The first code to run. It loads the bundle's other chunks itself, as CommonJS, so that they come
 * through the code cache. `docs/benchmarks.md` has what that saves.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import { compiledCodeFolder, findFolders } from '../../config/folders.ts';
import type * as Cli from '../main.ts';
import { CodeCache } from './code-cache.ts';

/** Node loads packages, and also `import.cjs`, since cached code may not call `import()`. */
const CHUNK = /^\.\/(?!import\.cjs$).+\.cjs$/;

/** Saving takes about 15 ms, which nobody notices at the end of a run this long. */
const LONG_RUN_SECONDS = 10;

export function launch(args: string[]): Promise<void> {
  const { state } = findFolders();
  const cache = new CodeCache(compiledCodeFolder(state));
  process.once('exit', () => {
    const isDue = cache.hasMissed || process.uptime() > LONG_RUN_SECONDS;
    // The state folder is known to lie outside every project only once a project has been opened.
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
      // A package's binary may be missing, say. The next try must fail too, not get half a chunk.
      modules.delete(name);
      throw error;
    }
    return module.exports;
  }
  return load;
}
