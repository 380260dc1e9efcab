/**
 * A damaged log is not rewritten, since other processes hold places in it and may be writing. It
 * is copied aside as the damage is reported, and readers pass over damage that a copy holds too.
 */

import fs from 'node:fs';
import { type DamagedStateError, findSetAside, nameAside, SetAsideError } from './damage.ts';
import { replaceFile } from './durable-file.ts';

/** A line of a log, or what follows its last newline. */
export interface Stretch {
  start: number;
  bytes: Buffer;
}

export class LogDamage {
  /** Where the log's whole lines ended when damage that has been passed over was reported. */
  reportedUpTo = 0;
  private readonly file: string;
  private readonly loss: string | undefined;
  private copies: Buffer[] = [];

  /** Without `loss`, new damage is reported and left for a reader that has one. */
  constructor(file: string, loss: string | undefined) {
    this.file = file;
    this.loss = loss;
  }

  /** Returns only if the user has been told of this damage before. */
  passOver(stretch: Stretch, damage: DamagedStateError): void {
    if (this.isInCopy(stretch)) return;
    this.copies = findSetAside(this.file).map((copy) => fs.readFileSync(copy));
    if (this.isInCopy(stretch)) return;
    if (this.loss === undefined) throw damage;

    const kept = nameAside(this.file);
    replaceFile(kept, fs.readFileSync(this.file));
    throw new SetAsideError(damage, kept, this.loss);
  }

  private isInCopy({ start, bytes }: Stretch): boolean {
    const end = bytes.at(-1) === 0x0a ? start + bytes.length : undefined;
    const copy = this.copies.find((candidate) => candidate.subarray(start, end).equals(bytes));
    if (copy) this.reportedUpTo = Math.max(this.reportedUpTo, copy.lastIndexOf('\n') + 1);
    return copy !== undefined;
  }
}
