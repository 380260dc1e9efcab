import { homedir } from 'node:os';
import { findHolders } from '../../platform/work-folders.ts';
import { linksOnTheWay, realPathOf } from '../given/host-paths.ts';
import { type JailPaths, jailPaths, type Machine } from './jail-paths.ts';
import type { RunnerContext } from './runner.ts';

type Context = Pick<RunnerContext, 'projectRoot' | 'folders'>;

/** The toolchains and caches that a jail on this machine may see. */
export function findJailPaths(context: Context): JailPaths {
  return jailPaths(findMachine(context));
}

export function findMachine({ projectRoot, folders }: Context): Machine {
  // Many paths are asked about more than once.
  const realPaths = new Map<string, string | undefined>();
  const realPath = (path: string): string | undefined => {
    if (!realPaths.has(path)) realPaths.set(path, realPathOf(path));
    return realPaths.get(path);
  };
  return {
    platform: process.platform,
    // Each look at `process.env` is a call into the system, and there are hundreds.
    env: process.platform === 'win32' ? process.env : { ...process.env },
    home: homedir(),
    projectRoot,
    ownFolders: [folders.state, folders.config, ...findHolders(folders.state)],
    node: process.execPath,
    realPath,
    linksOnTheWay,
  };
}
