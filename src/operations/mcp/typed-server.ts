/** Turns the words of `hamster mcp add` into a server. */

import { validateHeaderName, validateHeaderValue } from 'node:http';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import type { ServerEntry } from '../../tools/mcp/server-entry.ts';

export interface ServerFlags {
  transport?: ServerEntry['type'];
  env?: string[];
  header?: string[];
  clientId?: string;
}

const ADDRESS = /^[a-z][\w+.-]*:\/\//i;

export function typedServer(name: string, words: string[], flags: ServerFlags): ServerEntry {
  if (!/^\w[\w.-]{0,63}$/.test(name)) {
    const hint = 'A name comes first, and has up to 64 letters, digits, dots, _ and -.';
    throw new UsageError(`"${headline(name)}" cannot be a server's name.`, hint);
  }
  const [first = '', ...args] = words;
  const { env = [], header = [], clientId } = flags;
  const type = flags.transport ?? (ADDRESS.test(first) ? 'http' : 'stdio');
  if (first.trim() === '') throw new UsageError('The command or address is empty.');

  if (type === 'stdio') {
    if (header.length > 0 || clientId) {
      throw new UsageError(
        '--header and --client-id are for an address.',
        'A program takes --env.',
      );
    }
    return { name, type, command: first, args, env: Object.fromEntries(env.map(toVariable)) };
  }
  if (env.length > 0) throw new UsageError('--env is for a program.', 'An address takes --header.');
  const isAddress = /^https?:\/\//i.test(first) && (URL.canParse(first) || first.includes('${'));
  if (!isAddress || args.length > 0) throw new UsageError('Give one http(s) address.');
  const headers = Object.fromEntries(header.map(toHeader));
  return { name, type, url: first, headers, oauth: clientId ? { clientId } : undefined };
}

/** These errors do not repeat what was typed, which may be a key. */
function toVariable(typed: string): [string, string] {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(typed) ?? [];
  if (!name) throw new UsageError('--env takes NAME=value.');
  return [name, value];
}

function toHeader(typed: string): [string, string] {
  const [, name = '', value = ''] = /^([^:]*):(.*)$/s.exec(typed)?.map((part) => part.trim()) ?? [];
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new UsageError('--header takes "Name: value", on one line.');
  }
  return [name, value];
}
