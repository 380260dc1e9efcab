/**
 * Builds seccomp filters, which are programs in classic BPF, and the filter that every bubblewrap
 * jail gets.
 */

import { constants } from 'node:os';

/** A jump names how many instructions to skip if true, and if false. */
export type Instruction = [code: number, value: number, ifTrue?: number, ifFalse?: number];

export const [LOAD, AND, RETURN] = [0x20, 0x54, 0x06];
export const [IF_EQUAL, IF_ABOVE, IF_AT_LEAST] = [0x15, 0x25, 0x35];
export const [CALL_OFFSET, CONVENTION_OFFSET] = [0, 4];
export const ALLOW = 0x7fff0000;

/** Encodes a filter for a little-endian processor. */
export function encodeFilter(filter: readonly Instruction[]): Buffer {
  const encode = ([code, value, ifTrue = 0, ifFalse = 0]: Instruction): Buffer => {
    const bytes = Buffer.from([code, 0, ifTrue, ifFalse, 0, 0, 0, 0]);
    bytes.writeUInt32LE(value, 4);
    return bytes;
  };
  return Buffer.concat(filter.map(encode));
}

/**
 * For each calling convention, its `AUDIT_ARCH` and the number of `add_key`, which `request_key`
 * and `keyctl` follow. A 64-bit kernel also takes 32-bit calls. All are little-endian.
 */
const CONVENTIONS = {
  x64: [0xc000003e, 248],
  ia32: [0x40000003, 286],
  arm64: [0xc00000b7, 217],
  arm: [0x40000028, 309],
  riscv64: [0xc00000f3, 217],
} as const;

/** An x32 call is the x64 one with bit 30 set. */
const WITHOUT_X32_BIT = 0xbfffffff;
const REFUSE = 0x00050000 | constants.errno.EPERM;

/**
 * A filter that keeps a jail from the kernel's keyrings. No namespace covers those, and a login
 * session's may hold Kerberos tickets, disk keys and other programs' passwords. Returns it as
 * bubblewrap's `--seccomp` reads it, or undefined on a processor that is not listed.
 */
export function keyringFilter(): Buffer | undefined {
  if (!(process.arch in CONVENTIONS)) return undefined;
  const checks = Object.values(CONVENTIONS).flatMap(([convention, addKey]): Instruction[] => [
    [LOAD, CONVENTION_OFFSET],
    [IF_EQUAL, convention, 0, 5],
    [LOAD, CALL_OFFSET],
    [AND, WITHOUT_X32_BIT],
    [IF_AT_LEAST, addKey, 0, 2],
    [IF_ABOVE, addKey + 2, 1, 0],
    [RETURN, REFUSE],
  ]);
  return encodeFilter([...checks, [RETURN, ALLOW]]);
}
