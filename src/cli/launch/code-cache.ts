import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

const CHECKSUM_BYTES = 32;

interface CompiledChunk {
  file: string;
  script: Script;
  source: string;
  /** The size of the cached code that V8 accepted, or 0 if there was none. */
  cachedBytes: number;
}

/**
 * Keeps what V8 compiles, for the next start. Node's own cache is made before a file runs, so it
 * lacks nearly every function. This one is made afterwards, and holds all that were called.
 */
export class CodeCache {
  private readonly folder: string;
  private readonly compiled: CompiledChunk[] = [];

  /** What lies in `folder` is run outside the jail, so nobody else may be able to write there. */
  constructor(folder: string) {
    this.folder = join(folder, `${process.version}-${process.arch}`);
  }

  get hasMissed(): boolean {
    return this.compiled.some(({ cachedBytes }) => cachedBytes === 0);
  }

  compile(name: string, source: string, filename: string): Script {
    const file = join(this.folder, name);
    const cachedData = readChecked(file, source);
    const script = new Script(source, { filename, cachedData });
    const cachedBytes = cachedData && !script.cachedDataRejected ? cachedData.length : 0;
    this.compiled.push({ file, script, source, cachedBytes });
    return script;
  }

  save(): void {
    for (const { file, script, source, cachedBytes } of this.compiled) {
      const code = script.createCachedData();
      // V8 drops functions that have long been idle, such as those that only a start calls. So
      // smaller code never replaces what is cached.
      if (code.length > cachedBytes) this.write(file, code, source);
    }
  }

  /** It is safe to write in place, since a half-written file fails its checksum. */
  private write(file: string, code: Buffer, source: string): void {
    try {
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      fs.writeFileSync(file, Buffer.concat([checksumOf(source, code), code]), { mode: 0o600 });
    } catch {
      // On a disk that is full or read-only, the next start compiles again.
    }
  }
}

/** The checksum is ours to test: V8 compares only the source's length, and crashes on damaged code. */
function readChecked(file: string, source: string): Buffer | undefined {
  try {
    const stored = fs.readFileSync(file);
    const code = stored.subarray(CHECKSUM_BYTES);
    return checksumOf(source, code).equals(stored.subarray(0, CHECKSUM_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function checksumOf(source: string, code: Buffer): Buffer {
  return createHash('sha256').update(source).update(code).digest();
}
