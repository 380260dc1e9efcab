import type { Transport } from '@modelcontextprotocol/client';
import type { NetworkFailure } from '../../platform/network.ts';
import { formatSize } from '../../platform/wording.ts';

export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;
export const TOO_LARGE = `sent a message of more than ${formatSize(MAX_MESSAGE_BYTES)}`;

/** A transport, with what it knows of a failure that the SDK reports only as "closed". */
export interface Link {
  transport: Transport;
  /** Why it ended, to follow the server's name: `exited with code 1`. */
  ending?: string | undefined;
  /** The proxy or certificate that stopped a request. The SDK does not always keep the cause. */
  blocked?: NetworkFailure | undefined;
  /** What the server said besides the protocol, which often names the cause. */
  clues(): string[];
  /** Settles when nothing of it is left. */
  close(): Promise<void>;
}
