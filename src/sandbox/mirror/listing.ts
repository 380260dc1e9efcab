/** Lists a folder as commands see it: the project's entries, under the draft's ignored output. */

import type fs from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { childPath, parentsOf } from '../../draft/paths.ts';
import type { Output } from '../views/held-back.ts';
import { listFolder } from '../views/walk.ts';

export interface Found {
  /** The project's root, or the output's. */
  origin: string;
  entry: fs.Dirent;
}

/** What one name stands for: the project's entry, the output's, or both. The topmost is first. */
export type Versions = [Found, ...Found[]];

export class Lister {
  /** Those of the root folder. */
  readonly origins: string[];
  private readonly projectRoot: string;
  private readonly output: Output;
  private readonly aboveOutput: Set<string>;

  constructor(projectRoot: string, output: Output) {
    this.projectRoot = projectRoot;
    this.output = output;
    this.aboveOutput = new Set([...output.layer.output.keys()].flatMap(parentsOf));
    this.origins = output.layer.output.size > 0 ? [output.root, projectRoot] : [projectRoot];
  }

  /** `origins` are those that have the folder, the topmost first. */
  list(folder: string, origins: readonly string[]): Map<string, Versions> {
    const listing = new Map<string, Versions>();
    for (const origin of origins.toReversed()) {
      for (const entry of this.entriesOf(origin, folder)) {
        // An overlay marks what a command removed with a device.
        if (entry.isCharacterDevice()) listing.delete(entry.name);
        else listing.set(entry.name, [{ origin, entry }, ...(listing.get(entry.name) ?? [])]);
      }
    }
    return listing;
  }

  private entriesOf(origin: string, folder: string): fs.Dirent[] {
    return listFolder(origin, folder).filter(({ name }) => {
      const path = childPath(folder, name);
      return origin === this.projectRoot ? !this.isRemoved(path) : this.leadsToOutput(path);
    });
  }

  private leadsToOutput(path: string): boolean {
    return this.aboveOutput.has(path) || this.output.layer.isOutput(path);
  }

  private isRemoved(path: string): boolean {
    const { layer, root } = this.output;
    return layer.kind === 'clone' && layer.output.has(path) && !statOf(join(root, path));
  }
}
