import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Bundles source files, given by name, and hands all of their exports to `work`. */
export async function withModules(input, work) {
  // The bundle must be inside the package, to find the dependencies that are not bundled.
  fs.mkdirSync(join(ROOT, '.test-builds'), { recursive: true });
  const dir = fs.mkdtempSync(join(ROOT, '.test-builds', 'bench-'));
  try {
    // Starting a program costs more the more memory its parent holds, so the bundler runs apart.
    const args = ['bench/support/bundle.js', dir, JSON.stringify(input)];
    execFileSync(process.execPath, args, { cwd: ROOT });
    const files = Object.keys(input).map((name) => pathToFileURL(join(dir, `${name}.js`)));
    return await work(Object.assign({}, ...(await Promise.all(files.map((file) => import(file))))));
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
}
