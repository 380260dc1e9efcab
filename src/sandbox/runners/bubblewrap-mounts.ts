/** The file system that a command sees under bubblewrap. */

import fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, relative } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { unlessMissing } from '../../platform/errors.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { locate, portOf } from '../doors/doors.ts';
import type { Namespace } from '../namespace.ts';
import { mergedFolderOf } from '../overlays.ts';
import { makeFolderIn, makeWay } from '../views/confined.ts';
import type { JailLaunch } from './bubblewrap.ts';
import { overlaysFor } from './cache-overlays.ts';
import { findJailPaths } from './find-jail-paths.ts';
import { contains, type JailPaths } from './jail-paths.ts';
import type { RunnerContext } from './runner.ts';

export const JAIL_TEMP = '/tmp';

type Mount =
  | { kind: 'bind' | 'ro-bind' | 'symlink'; from: string; at: string }
  | { kind: 'tmpfs' | 'dev' | 'proc'; at: string };

export function jailHome(): string {
  return homedir() === '/' ? '/home/user' : homedir();
}

export async function mountArguments(
  context: RunnerContext,
  launch: JailLaunch,
  namespace: Namespace,
): Promise<string[]> {
  const { readable, caches, hidden } = launch.paths ?? findJailPaths(context);
  const mounts: Mount[] = [
    { kind: 'dev', at: '/dev' },
    { kind: 'proc', at: '/proc' },
    ...readable.map(showSystem),
    ...hidden.map(hide),
    { kind: 'bind', from: context.tempFolder, at: JAIL_TEMP },
    { kind: 'bind', from: context.tempFolder, at: '/var/tmp' },
    { kind: 'bind', from: context.homeFolder, at: jailHome() },
    ...(await mountCaches(caches, launch.cacheFolder, namespace)),
    ...doors(context, launch).map(readOnly),
    ...(launch.alsoShown ?? []).map(
      ({ folder, at }): Mount => ({ kind: 'bind', from: folder, at }),
    ),
    { kind: 'bind', from: launch.viewFolder, at: context.projectRoot },
  ];
  // Each mount must follow those that it lies in. Of two at one place, the later wins.
  mounts.sort((a, b) => a.at.length - b.at.length);
  const ownFolders = [context.tempFolder, context.homeFolder];
  for (const mount of mounts) makeMountPoint(mount, mounts, ownFolders, namespace);

  const spell = (mount: Mount): string[] =>
    'from' in mount ? [`--${mount.kind}`, mount.from, mount.at] : [`--${mount.kind}`, mount.at];
  return [...mounts.flatMap(spell), '--remount-ro', '/'];
}

function readOnly(path: string): Mount {
  return { kind: 'ro-bind', from: path, at: path };
}

/** `/bin` and its kind are often links into `/usr`, and a link costs less than a mount. */
function showSystem(at: string): Mount {
  const from = dirname(at) === '/' ? fs.realpathSync.native(at) : at;
  return from !== at && contains('/usr', from) ? { kind: 'symlink', from, at } : readOnly(at);
}

function hide(at: string): Mount {
  const isFolder = fs.statSync(at).isDirectory();
  return isFolder ? { kind: 'tmpfs', at } : { kind: 'ro-bind', from: '/dev/null', at };
}

/** Revealed files and sockets outside the project, and what the host's resolver needs. */
function doors({ projectRoot, settings }: RunnerContext, { network }: JailLaunch): string[] {
  const sockets = settings.services.filter((service) => portOf(service) === undefined);
  const resolver = network ? unlessMissing(() => fs.realpathSync('/etc/resolv.conf')) : undefined;
  const revealed = settings.reveal
    .map((path) => locate(projectRoot, path))
    .filter((path) => !contains(projectRoot, path));
  const named = [...revealed, ...sockets.map((path) => locate(projectRoot, String(path)))];
  return [...named, ...(resolver ? [resolver] : [])].filter(fs.existsSync);
}

/** Each cache gets an overlay of the draft's own. Without overlays it is read-only, or private. */
async function mountCaches(
  caches: JailPaths['caches'],
  cacheFolder: string,
  namespace: Namespace,
): Promise<Mount[]> {
  const overlays = overlaysFor(caches, cacheFolder);
  const mounted = await namespace.mount(overlays);
  return overlays.flatMap((overlay): Mount[] => {
    if (!mounted.includes(overlay)) return overlay.worksReadOnly ? [readOnly(overlay.path)] : [];
    return [{ kind: 'bind', from: mergedFolderOf(overlay), at: overlay.path }];
  });
}

/**
 * Bubblewrap follows links while it makes a mount point, and an earlier command may have left one
 * in the private home or temporary folder. So mount points there are made beforehand.
 */
function makeMountPoint(
  mount: Mount,
  mounts: Mount[],
  ownFolders: string[],
  namespace: Namespace,
): void {
  const holder = mounts.findLast(({ at }) => at !== mount.at && contains(at, mount.at));
  if (holder?.kind !== 'bind' || !ownFolders.includes(holder.from)) return;
  const path = relative(holder.at, mount.at);
  const isFolder = !('from' in mount) || fs.statSync(namespace.reach(mount.from)).isDirectory();
  if (isFolder) makeFolderIn(holder.from, path);
  else makeWay(holder.from, path, makeFile);
}

function makeFile(file: string): void {
  if (statOf(file)?.isFile()) return;
  removeTree(file);
  fs.writeFileSync(file, '', { flag: 'wx' });
}
