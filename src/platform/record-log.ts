import fs from 'node:fs';
import type * as z from 'zod';
import { DamagedStateError, findSetAside, moveAside, nameAside, SetAsideError } from './damage.ts';
import { replaceFile } from './durable-file.ts';
import { parseStored } from './stored-json.ts';

export interface LogSchemas<Header, Item> {
  header: z.ZodType<Header>;
  record: z.ZodType<Item>;
  /** What damage may have cost the user. Only a reader that has this sets damage aside. */
  loss?: string | undefined;
  /** Stands in for a damaged header. Without one, such a log is moved aside whole. */
  spareHeader?: Header;
  /**
   * Makes sense of records with gaps, which are undefined. The first `older` of them were written
   * before the damage was found. By default the gaps are left out.
   */
  mend?(records: (Item | undefined)[], older: number): Item[];
}

const NEWLINE = 0x0a;

/**
 * An append-only file of JSON lines: a header with the format version, then records.
 * A record exists once its newline does, so a crash or a full disk in mid-write leaves the log
 * as it was. Readers need no lock; writers must hold one.
 */
export class RecordLog<Header, Item> {
  readonly header: Header;
  private readonly file: string;
  private readonly schemas: LogSchemas<Header, Item>;
  private readonly damage: LogDamage;
  private bytesRead = 0;
  private linesRead = 0;
  private readonly unread: DamagedLine[] = [];

  static create<Header, Item>(file: string, header: Header, records: Item[] = []): void {
    replaceFile(file, [header, ...records].map(toLine).join(''));
  }

  constructor(file: string, schemas: LogSchemas<Header, Item>) {
    this.file = file;
    this.schemas = schemas;
    this.damage = new LogDamage(file, schemas.loss);
    this.header = this.readHeader();
  }

  /** The records added since the last call, by this process or another. */
  readNew(): Item[] {
    this.checkTail(this.readOn());
    const lines = this.unread.filter((line) => line.start > 0 || !this.isHeader(line));
    const before = this.linesRead + this.unread.length - lines.length;
    const records = lines.map((line, index) => this.parse(line, before + index + 1));
    this.linesRead += this.unread.splice(0).length;

    const whole = records.filter((record) => record !== undefined);
    if (whole.length === records.length) return whole;
    const older = lines.filter(({ start }) => start < this.damage.reportedUpTo).length;
    return this.schemas.mend?.(records, older) ?? whole;
  }

  /** Adds a record durably. It comes back from the next `readNew`, like any other writer's. */
  append(record: Item): void {
    const tail = this.readOn();
    this.checkTail(tail);
    // It looks like a write that a crash cut short, but the log may have lost its end.
    if (tail.bytes.length > 0) replaceFile(`${this.file}.${tail.start}.torn`, tail.bytes);
    const lines = tail.start === 0 ? [this.header, record] : [record];
    const descriptor = fs.openSync(this.file, 'r+');
    try {
      fs.ftruncateSync(descriptor, tail.start);
      fs.appendFileSync(this.file, lines.map(toLine).join(''));
      fs.fsyncSync(descriptor);
    } catch (error) {
      fs.ftruncateSync(descriptor, tail.start);
      throw error;
    } finally {
      fs.closeSync(descriptor);
    }
  }

  private readHeader(): Header {
    const { file, schemas } = this;
    const tail = this.readOn();
    const [first] = this.unread;
    try {
      if (!first) throw new DamagedStateError(file, 'it has no header');
      return parseStored(first.bytes.toString(), schemas.header, file);
    } catch (error) {
      if (!(error instanceof DamagedStateError)) throw error;
      if (!schemas.spareHeader) {
        throw schemas.loss ? new SetAsideError(error, moveAside(file), schemas.loss) : error;
      }
      this.damage.passOver(first ?? tail, error);
      return schemas.spareHeader;
    }
  }

  /** A damaged header is a gap too, since the damage may have run on into records. */
  private isHeader({ bytes }: DamagedLine): boolean {
    try {
      parseStored(bytes.toString(), this.schemas.header, this.file);
      return true;
    } catch {
      return false;
    }
  }

  private parse(line: DamagedLine, number: number): Item | undefined {
    try {
      const place = `Line ${number} of ${this.file}`;
      return parseStored(line.bytes.toString(), this.schemas.record, place);
    } catch (error) {
      if (!(error instanceof DamagedStateError)) throw error;
      this.damage.passOver(line, error);
      return undefined;
    }
  }

  /** No write of Hamster's leaves zeros, and any number of records may have been there. */
  private checkTail(tail: DamagedLine): void {
    if (!tail.bytes.includes(0)) return;
    this.damage.passOver(tail, new DamagedStateError(this.file, 'its last line holds zeros'));
  }

  /** Takes in the new whole lines, and returns what follows them. */
  private readOn(): DamagedLine {
    let rest = readFrom(this.file, this.bytesRead);
    for (let end = rest.indexOf(NEWLINE) + 1; end > 0; end = rest.indexOf(NEWLINE) + 1) {
      this.unread.push({ start: this.bytesRead, bytes: rest.subarray(0, end) });
      this.bytesRead += end;
      rest = rest.subarray(end);
    }
    return { start: this.bytesRead, bytes: rest };
  }
}

function readFrom(file: string, start: number): Buffer {
  const buffer = Buffer.alloc(Math.max(fs.statSync(file).size - start, 0));
  if (buffer.length === 0) return buffer;
  const descriptor = fs.openSync(file, 'r');
  try {
    return buffer.subarray(0, fs.readSync(descriptor, buffer, 0, buffer.length, start));
  } finally {
    fs.closeSync(descriptor);
  }
}

function toLine(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}

// A damaged log is not rewritten, since other processes keep offsets into it and may be writing. It
// is copied aside as the damage is reported, and readers pass over damage that a copy holds too.

/** A line of a log, or what follows its last newline. */
export interface DamagedLine {
  start: number;
  bytes: Buffer;
}

class LogDamage {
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
  passOver(stretch: DamagedLine, damage: DamagedStateError): void {
    if (this.isInCopy(stretch)) return;
    this.copies = findSetAside(this.file).map((copy) => fs.readFileSync(copy));
    if (this.isInCopy(stretch)) return;
    if (this.loss === undefined) throw damage;

    const kept = nameAside(this.file);
    replaceFile(kept, fs.readFileSync(this.file));
    throw new SetAsideError(damage, kept, this.loss);
  }

  private isInCopy({ start, bytes }: DamagedLine): boolean {
    const end = bytes.at(-1) === 0x0a ? start + bytes.length : undefined;
    const copy = this.copies.find((candidate) => candidate.subarray(start, end).equals(bytes));
    if (copy) this.reportedUpTo = Math.max(this.reportedUpTo, copy.lastIndexOf('\n') + 1);
    return copy !== undefined;
  }
}
