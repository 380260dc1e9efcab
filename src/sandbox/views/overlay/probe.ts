/** Whether an overlay can show this project. */

import fs from 'node:fs';
import { basename, join } from 'node:path';
import { statOf } from '../../../draft/disk.ts';
import { listFolder } from '../../../draft/files/walk.ts';
import { pathInside } from '../../../draft/paths.ts';
import { explain } from '../../../platform/errors.ts';
import { removeTree } from '../../../platform/remove-tree.ts';
import { quoteWord } from '../../../platform/shell-words.ts';
import { Namespace } from '../../namespace.ts';
import { mergedFolderOf } from '../../overlays.ts';
import type { Probe, RunnerContext } from '../../runners/runner.ts';
import { findRenameObstacle, RENAME_VARIABLES, withFolderRenames } from './folder-renames.ts';
import { makeWhiteouts } from './view.ts';

/** Owners are checked this far only, so that the check costs the same in any project. */
const MAX_CHECKED = 100;

/** Why this project cannot have an overlay, if it cannot. Cheap enough to ask every time. */
export function findObstacle({ projectRoot, folders }: RunnerContext): Probe | undefined {
  const refuse = (reason: string, fix: string): Probe => ({ works: false, reason, fix });
  if (pathInside(projectRoot, folders.state) !== undefined) {
    return refuse(
      "Hamster's own folder is inside the project",
      'Set HAMSTER_HOME to one outside it.',
    );
  }
  const ofRenames = findRenameObstacle();
  if (ofRenames) return { works: false, ...ofRenames };

  const mountPoint = readMountPoints().find((point) => pathInside(projectRoot, point));
  if (mountPoint) return refuse(`${mountPoint} is a mount point inside the project`, 'Unmount it.');

  const names = listFolder(projectRoot, '').map(({ name }) => name);
  const foreign = ['', ...names.slice(0, MAX_CHECKED)]
    .map((name) => join(projectRoot, name))
    .find((path) => {
      const stats = statOf(path);
      return stats && (stats.uid !== process.getuid?.() || stats.gid !== process.getgid?.());
    });
  const chown = 'Make the project yours: chown -R "$(id -u):$(id -g)" <project>';
  return foreign ? refuse(`${foreign} has another owner or group`, chown) : undefined;
}

function readMountPoints(): string[] {
  const decode = (_: string, octal: string): string =>
    String.fromCharCode(Number.parseInt(octal, 8));
  const lines = fs.readFileSync('/proc/self/mountinfo', 'utf8').trim().split('\n');
  return lines.map((line) => (line.split(' ')[4] ?? '').replace(/\\([0-7]{3})/g, decode));
}

/** Really mounts an overlay on the project, writes to it, and renames a folder in it. */
export async function probeOverlay({ projectRoot, tempFolder }: RunnerContext): Promise<Probe> {
  const folder = fs.mkdtempSync(join(tempFolder, '../overlay-probe-'));
  const overlay = { folder, lower: [join(folder, 'lower'), projectRoot] };
  let namespace: Namespace | undefined;
  try {
    fs.mkdirSync(join(folder, 'upper'));
    fs.mkdirSync(join(folder, 'lower', `${basename(folder)}-old`), { recursive: true });
    makeWhiteouts(join(folder, 'upper'), [basename(folder)]);
    namespace = await Namespace.open();
    if ((await namespace.mount([overlay])).length === 0) throw new Error(namespace.complaint);
    // Making a folder where one was removed needs extended attributes, which not every disk has.
    const trial = join(namespace.reach(mergedFolderOf(overlay)), basename(folder));
    fs.mkdirSync(trial);

    const old = join(mergedFolderOf(overlay), `${basename(folder)}-old`);
    const variables = Object.entries(RENAME_VARIABLES).map((pair) => pair.join('='));
    const rename = ['perl', '-e', 'exit !rename($ARGV[0], $ARGV[1])', old, `${old}-new`];
    await namespace.ask(
      ['env', ...variables, ...withFolderRenames(rename)].map(quoteWord).join(' '),
    );
    if (fs.existsSync(namespace.reach(`${old}-new`))) return { works: true };
    return {
      works: false,
      reason: 'folders could not be renamed in it, since no seccomp listener could be started',
      fix: 'Only one is allowed, and WSL has its own with mirrored networking. Use the clone view.',
    };
  } catch (error) {
    return {
      works: false,
      reason: `overlayfs does not work here (${explain(error).message})`,
      fix: 'It needs Linux 5.11 or later, and HAMSTER_HOME on a local disk such as ext4, XFS or btrfs.',
    };
  } finally {
    await namespace?.close();
    removeTree(folder);
  }
}
