/** Seccomp filters, which are programs in classic BPF. */

/** A jump names how many instructions to skip if true, and if false. */
export type Instruction = [code: number, value: number, ifTrue?: number, ifFalse?: number];

export const [LOAD, AND, RETURN] = [0x20, 0x54, 0x06];
export const [IF_EQUAL, IF_ABOVE, IF_AT_LEAST] = [0x15, 0x25, 0x35];
export const [CALL_OFFSET, CONVENTION_OFFSET] = [0, 4];
export const ALLOW = 0x7fff0000;

/** For a little-endian processor. */
export function encodeFilter(filter: readonly Instruction[]): Buffer {
  const encode = ([code, value, ifTrue = 0, ifFalse = 0]: Instruction): Buffer => {
    const bytes = Buffer.from([code, 0, ifTrue, ifFalse, 0, 0, 0, 0]);
    bytes.writeUInt32LE(value, 4);
    return bytes;
  };
  return Buffer.concat(filter.map(encode));
}
