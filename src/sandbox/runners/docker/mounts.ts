/** What a container gets from the host besides the draft's own folders. */

import fs from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { toProjectPath } from '../../../draft/resolve-path.ts';
import { unlessMissing } from '../../../platform/errors.ts';
import { locate, portOf } from '../../doors/doors.ts';
import { borrowedCaches } from '../borrowed-caches.ts';
import type { Launch, RunnerContext } from '../runner.ts';
import type { Variables } from '../variables.ts';
import { containerPath, HOME, type Mount } from './container-spec.ts';

const CACHES = '/hamster/caches';

export interface Layout {
  mounts: Mount[];
  /** They tell tools where the caches are. */
  variables: Variables;
  /** A mount keeps showing a source that was replaced. This changes whenever one has been. */
  identity: string;
}

export function findLayout(context: RunnerContext, { viewFolder, network }: Launch): Layout {
  const { tempFolder, homeFolder } = context;
  const caches = borrowedCaches(homeFolder, network);
  const shown = [
    ...findDoors(context).map((path) => ({ source: path, target: containerPath(path) })),
    ...caches.flatMap(({ variable, root, parts }) =>
      parts.map((part) => ({
        source: join(root, part),
        target: posix.join(CACHES, variable, part),
      })),
    ),
  ];
  const sources = [viewFolder, tempFolder, homeFolder, ...shown.map(({ source }) => source)];
  return {
    mounts: shown.map((mount) => ({ ...mount, isReadOnly: true })),
    variables: Object.fromEntries(
      caches.map(({ variable }) => [variable, `${CACHES}/${variable}`]),
    ),
    identity: JSON.stringify(sources.map(identify)),
  };
}

/** The sockets and files outside the project that the user has opened to commands. */
function findDoors({ projectRoot, settings }: RunnerContext): string[] {
  const isOutside = (path: string): boolean => toProjectPath(projectRoot, path) === undefined;
  const sockets = settings.services.filter((service) => portOf(service) === undefined);
  const paths = [...sockets, ...settings.reveal].map((path) => locate(projectRoot, String(path)));
  return [...new Set(paths)].filter(isOutside).filter(fs.existsSync);
}

/** An inode's number can be used again at once, but not with the same birth time. */
function identify(path: string): string {
  const stats = unlessMissing(() => fs.statSync(path));
  return `${path} ${stats?.ino} ${stats?.birthtimeMs}`;
}

/** Programs such as `initdb` and Node's `os.userInfo` fail for an id that has no account. */
export function accountMount(stateFolder: string, user: string): Mount {
  const source = join(stateFolder, 'docker', `passwd-${user.replace(':', '-')}`);
  const accounts = `root:x:0:0::${HOME}:/bin/sh\nuser:x:${user}::${HOME}:/bin/sh\n`;
  if (unlessMissing(() => fs.readFileSync(source, 'utf8')) !== accounts) {
    fs.mkdirSync(dirname(source), { recursive: true });
    fs.writeFileSync(source, accounts);
  }
  return { source, target: '/etc/passwd', isReadOnly: true };
}
