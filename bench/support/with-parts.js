import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Bundles `parts/NAME.ts`, and hands its exports to `work`. */
export function withParts(name, work) {
  return withBuildFolder(async (folder) => {
    // Starting a program costs more the more memory its parent holds, so the bundler runs apart.
    const args = ['bench/support/bundle.js', folder, `bench/support/parts/${name}.ts`];
    execFileSync(process.execPath, args, { cwd: ROOT });
    return work({ ...(await import(pathToFileURL(join(folder, 'parts.js')))) });
  });
}

/** A bundle must be inside the package, to find the dependencies that are not bundled. */
export async function withBuildFolder(work) {
  fs.mkdirSync(join(ROOT, '.test-builds'), { recursive: true });
  const folder = fs.mkdtempSync(join(ROOT, '.test-builds', 'bench-'));
  try {
    return await work(folder);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}
