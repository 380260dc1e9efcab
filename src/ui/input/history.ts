import { join } from 'node:path';
import * as z from 'zod';
import { replaceFile } from '../../platform/durable-file.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';

const MOST_ENTRIES = 500;
const LONGEST_ENTRY = 10_000;

const schema = z.object({ format: z.literal(1), entries: z.array(z.string()) });

/** What the user has sent in one project. It is read afresh each time, since terminals share it. */
export class InputHistory {
  private readonly file: string;

  constructor(folder: string) {
    this.file = join(folder, 'input-history.json');
  }

  /** The latest first. */
  entries(): string[] {
    const loss = 'The list of your earlier messages starts afresh.';
    return readOrSetAside(this.file, schema, loss)?.entries ?? [];
  }

  add(entry: string): void {
    if (entry.length > LONGEST_ENTRY) return;
    const others = this.entries().filter((other) => other !== entry);
    const entries = [entry, ...others].slice(0, MOST_ENTRIES);
    replaceFile(this.file, JSON.stringify({ format: 1, entries }));
  }
}
