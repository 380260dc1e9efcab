export const NEWLINE = 0x0a;

/** As git decides it: a NUL byte near the start. */
export function isBinary(content: Buffer): boolean {
  return content.subarray(0, 8000).includes(0);
}

/**
 * Splits bytes into lines that keep their endings. Latin-1 maps each byte to one character and
 * back, so lines can be compared and joined whatever the file's real encoding is.
 */
export function splitLines(content: Buffer): string[] {
  return content.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function joinLines(lines: readonly string[]): Buffer {
  return Buffer.from(lines.join(''), 'latin1');
}

/** Such a line as people read it. */
export function decodeLine(line: string): string {
  return Buffer.from(line, 'latin1').toString();
}

/** Larger files are compared and merged whole, as binaries are. */
export const MAX_TEXT_BYTES = 16 * 1024 * 1024;

export function hasLines(content: Buffer): boolean {
  return content.length <= MAX_TEXT_BYTES && !isBinary(content);
}
