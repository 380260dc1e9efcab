/**
 * A user, mount and network namespace that a draft's commands share on Linux. Its owner, the shell
 * that made it, keeps it open and starts jails in it. It also mounts the overlays, since the
 * bubblewrap of Ubuntu 24.04 has no `--overlay`.
 */

import fs from 'node:fs';
import { NamespaceShell, startOwnerShell } from './namespace-shell.ts';
import {
  layOutMounts,
  makeOverlayFolders,
  makeWorkFolderReadable,
  mergedFolderOf,
  NAMESPACE_SCRATCH,
  type Overlay,
} from './overlays.ts';
import { requireProgram } from './programs.ts';

/** The draft's own loopback, or the host's network. */
type Network = 'own' | 'host';

/**
 * Bubblewrap goes through all of the machine's mounts as it starts, and fails if one is removed
 * meanwhile, as when any Docker container ends. Nothing has run by then, so it is started again.
 */
const LOST_MOUNT = /Can't bind mount .*(Invalid argument|No such file or directory)/;
const MOST_STARTS = 10;

export class Namespace {
  private owner = startOwnerShell();
  /** Shells that have entered the namespace, for what the owner cannot do. */
  private readonly enteredShells: Record<Network, NamespaceShell[]> = { own: [], host: [] };
  private readonly mounted = new Map<string, boolean>();
  private pid = '';

  /**
   * `prepare` runs while the owner starts, and names overlays. `meanwhile` runs while they are
   * mounted, and `mount` tells which of them succeeded.
   */
  static async open(
    prepare?: () => Promise<readonly Overlay[]>,
    meanwhile?: () => Promise<void>,
  ): Promise<Namespace> {
    const namespace = new Namespace();
    try {
      const overlays = (await prepare?.()) ?? [];
      for (const overlay of overlays) makeOverlayFolders(overlay);
      namespace.pid = await namespace.waitForOwner();
      await Promise.all([namespace.mountNew(overlays), meanwhile?.()]);
    } catch (error) {
      await namespace.close();
      throw error;
    }
    return namespace;
  }

  private constructor() {}

  /** Mounts those overlays that were not tried before, and returns all of them that are mounted. */
  async mount<T extends Overlay>(overlays: readonly T[]): Promise<T[]> {
    const fresh = overlays.filter(({ folder }) => !this.mounted.has(folder));
    for (const overlay of fresh) makeOverlayFolders(overlay);
    await this.mountNew(fresh);
    return overlays.filter(({ folder }) => this.mounted.get(folder));
  }

  /** Makes an overlay forget the names that it has looked up, except those in use. */
  async forgetNames(overlay: Overlay): Promise<void> {
    await this.ask(`mount -n -c -o remount overlay ${mergedFolderOf(overlay)}`);
  }

  /** What the owner and its mounts have written to standard error. */
  get complaint(): string {
    return this.owner.complaint;
  }

  /** The path at which this process finds the namespace's `path`. `realpath` does not work there. */
  reach(path: string): string {
    return `/proc/${this.pid}/root${path}`;
  }

  /** The start of a command line that runs a program in the namespace. */
  enter(network: Network): string[] {
    const parts = network === 'own' ? ['--user', '--mount', '--net'] : ['--user', '--mount'];
    const target = ['--target', this.pid, '--preserve-credentials'];
    return [requireProgram('nsenter'), ...target, ...parts, '--'];
  }

  /** Runs a short script in the namespace, and returns the lines that it printed. */
  ask(script: string): Promise<string[]> {
    // An owner that has ended is still asked, and says why it ended. No other shell may enter by
    // its process id, which may belong to another process by now.
    return (this.owner.isOccupied ? this.freeEnteredShell('own') : this.owner).ask(script);
  }

  /**
   * A free shell that can start bubblewrap. Ubuntu's own AppArmor profile denies capabilities to
   * all that bubblewrap starts, so the owner counts only once a mount has shown that it has them.
   */
  shellForJail(network: Network): NamespaceShell {
    const canOwnerStartJail = network === 'own' && this.hasOwnerMounted && this.owner.isFree;
    return canOwnerStartJail ? this.owner : this.freeEnteredShell(network);
  }

  /** The mounts go with the last process in the namespace. */
  async close(): Promise<void> {
    const shells = [this.owner, ...Object.values(this.enteredShells).flat()];
    await Promise.all(shells.map((shell) => shell.close()));
    for (const folder of this.mounted.keys()) makeWorkFolderReadable({ folder });
  }

  /** Resolves to its process id. */
  private async waitForOwner(): Promise<string> {
    for (let start = 1; ; start++) {
      try {
        const [pid = ''] = await this.owner.ask('echo $$');
        return pid;
      } catch (error) {
        if (start === MOST_STARTS || !LOST_MOUNT.test(this.owner.complaint)) throw error;
        this.owner = startOwnerShell();
      }
    }
  }

  private freeEnteredShell(network: Network): NamespaceShell {
    const free = this.enteredShells[network].find((shell) => shell.isFree);
    if (free) return free;
    const entered = new NamespaceShell(this.enter(network));
    this.enteredShells[network].push(entered);
    return entered;
  }

  private get hasOwnerMounted(): boolean {
    return [...this.mounted.values()].includes(true);
  }

  private async mountNew(overlays: readonly Overlay[]): Promise<void> {
    if (overlays.length === 0) return;
    await this.ask(layOutMounts(this.reach(''), overlays));
    // An overlay is a device of its own, which a bare mount point is not.
    const deviceOf = (path: string): number => fs.statSync(this.reach(path)).dev;
    for (const overlay of overlays) {
      this.mounted.set(
        overlay.folder,
        deviceOf(mergedFolderOf(overlay)) !== deviceOf(NAMESPACE_SCRATCH),
      );
    }
  }
}
