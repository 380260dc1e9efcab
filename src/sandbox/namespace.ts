/**
 * A user, mount and network namespace that a draft's commands share on Linux. A shell holds it
 * open, starts jails in it, and mounts overlays: the bubblewrap of Ubuntu 24.04 has no `--overlay`.
 */

import fs from 'node:fs';
import { NamespaceShell, takeOwnerShell } from './namespace-shell.ts';
import type { Overlay } from './overlays.ts';
import {
  layOutMounts,
  makeOverlayFolders,
  makeWorkFolderReadable,
  mergedFolderOf,
  NAMESPACE_SCRATCH,
} from './overlays.ts';
import { requireProgram } from './programs.ts';

/** The draft's own loopback, or the host's network. */
type Network = 'own' | 'host';

export class Namespace {
  private readonly holder = takeOwnerShell();
  /** Shells that have entered the namespace, for what the holder cannot do. */
  private readonly guests: Record<Network, NamespaceShell[]> = { own: [], host: [] };
  private readonly mounted = new Map<string, boolean>();
  private pid = '';

  /**
   * `prepare` runs while the holder starts, and names overlays. `meanwhile` runs while they are
   * mounted, and `mount` tells how each fared.
   */
  static async open(
    prepare?: () => Promise<readonly Overlay[]>,
    meanwhile?: () => Promise<void>,
  ): Promise<Namespace> {
    const namespace = new Namespace();
    try {
      const overlays = (await prepare?.()) ?? [];
      for (const overlay of overlays) makeOverlayFolders(overlay);
      [namespace.pid = ''] = await namespace.ask('echo $$');
      await Promise.all([namespace.mountAfresh(overlays), meanwhile?.()]);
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
    await this.mountAfresh(fresh);
    return overlays.filter(({ folder }) => this.mounted.get(folder));
  }

  /** Makes an overlay forget the names that it has looked up, but for those in use. */
  async forgetNames(overlay: Overlay): Promise<void> {
    await this.ask(`mount -n -c -o remount overlay ${mergedFolderOf(overlay)}`);
  }

  /** What the holder and its mounts have complained of. */
  get complaint(): string {
    return this.holder.complaint;
  }

  /** Where this process finds `path` of the namespace. `realpath` does not work there. */
  reach(path: string): string {
    return `/proc/${this.pid}/root${path}`;
  }

  /** The words that run a program in the namespace. */
  enter(network: Network): string[] {
    const parts = network === 'own' ? ['--user', '--mount', '--net'] : ['--user', '--mount'];
    const target = ['--target', this.pid, '--preserve-credentials'];
    return [requireProgram('nsenter'), ...target, ...parts, '--'];
  }

  /** Runs a short script in the namespace, and returns the lines that it printed. */
  ask(script: string): Promise<string[]> {
    // A holder that is gone says why. No guest may seek it by an id that could be another's by now.
    return (this.holder.isOccupied ? this.freeGuest('own') : this.holder).ask(script);
  }

  /**
   * A free shell that can start bubblewrap. Ubuntu's own AppArmor profile denies capabilities to
   * all that bubblewrap starts, so the holder counts only once a mount has shown that it has them.
   */
  shellForJail(network: Network): NamespaceShell {
    const isHolderFit = network === 'own' && this.hasHolderMounted && this.holder.isFree;
    return isHolderFit ? this.holder : this.freeGuest(network);
  }

  /** The mounts go with the last process in the namespace. */
  async close(): Promise<void> {
    const shells = [this.holder, ...Object.values(this.guests).flat()];
    await Promise.all(shells.map((shell) => shell.close()));
    for (const folder of this.mounted.keys()) makeWorkFolderReadable({ folder });
  }

  private freeGuest(network: Network): NamespaceShell {
    const free = this.guests[network].find((shell) => shell.isFree);
    if (free) return free;
    const guest = new NamespaceShell(this.enter(network));
    this.guests[network].push(guest);
    return guest;
  }

  private get hasHolderMounted(): boolean {
    return [...this.mounted.values()].includes(true);
  }

  private async mountAfresh(overlays: readonly Overlay[]): Promise<void> {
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
