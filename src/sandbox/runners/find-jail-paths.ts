import fs from 'node:fs';
import { homedir } from 'node:os';
import { type JailPaths, jailPaths } from './jail-paths.ts';
import type { RunnerContext } from './runner.ts';

/** The paths that a jail on this machine may see. */
export function findJailPaths({
  projectRoot,
  folders,
}: Pick<RunnerContext, 'projectRoot' | 'folders'>): JailPaths {
  // Many paths are asked about more than once.
  const realPaths = new Map<string, string | undefined>();
  const realPath = (path: string): string | undefined => {
    if (!realPaths.has(path)) {
      realPaths.set(path, fs.existsSync(path) ? fs.realpathSync.native(path) : undefined);
    }
    return realPaths.get(path);
  };
  return jailPaths({
    platform: process.platform,
    env: process.env,
    home: homedir(),
    projectRoot,
    ownFolders: [folders.state, folders.config],
    node: process.execPath,
    realPath,
  });
}
