/**
 * Finds the folders in which nothing has changed, so that a walk can skip them. Whenever that is
 * uncertain, no folder counts as unchanged.
 */

import fs from 'node:fs';
import { uptime } from 'node:os';
import * as z from 'zod';
import { hasSlowTick, signatureOf } from '../../../draft/files/signature.ts';
import { findUnwrittenFolders, type UnwrittenFolder } from './gnu-find.ts';

/** How far the clock may seem to have moved against the uptime without having been set. */
const DRIFT_MS = 50;
/** Covers that drift, and the tick of the clock that file times come from. */
export const MARGIN_MS = 100;
/** ext4, XFS, btrfs, ZFS, F2FS, tmpfs and overlayfs, whose times come from this machine's clock. */
const LOCAL_DISKS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x1021994, 0x794c7630];

const momentSchema = z.object({ format: z.literal(1), time: z.number(), bootedAt: z.number() });

type Moment = z.infer<typeof momentSchema>;

/** When a tree was last scanned, kept in a file. All changes before that time are known. */
export class LastScan {
  private readonly root: string;
  private readonly file: string;
  private lookedAt: Moment | undefined;

  constructor(root: string, file: string) {
    this.root = root;
    this.file = file;
  }

  /** The folders that still have these signatures, and no file written since the last scan. */
  async findUnchanged(signatures: ReadonlyMap<string, string>): Promise<Set<string>> {
    const time = Date.now();
    this.lookedAt = { format: 1, time, bootedAt: time - uptime() * 1000 };
    if (process.platform !== 'linux') return new Set();
    try {
      const mark = momentSchema.parse(JSON.parse(fs.readFileSync(this.file, 'utf8')));
      const isClockSteady = Math.abs(mark.bootedAt - this.lookedAt.bootedAt) <= DRIFT_MS;
      const isLocal = LOCAL_DISKS.includes(fs.statfsSync(this.root).type);
      if (!isClockSteady || !isLocal) return new Set();

      const unwritten = await findUnwrittenFolders(
        this.root,
        [...signatures.keys()],
        mark.time - MARGIN_MS,
      );
      const { dev } = fs.lstatSync(this.root);
      const isUnchanged = ({ folder, stats }: UnwrittenFolder): boolean =>
        stats.dev === dev && signatureOf(stats) === signatures.get(folder) && !hasSlowTick(stats);
      return new Set(unwritten.filter(isUnchanged).map(({ folder }) => folder));
    } catch {
      return new Set();
    }
  }

  /**
   * Stores the time of the last `findUnchanged`, once its changes are handled. An old one is safe.
   */
  advance(): void {
    if (this.lookedAt) fs.writeFileSync(this.file, JSON.stringify(this.lookedAt));
  }
}
