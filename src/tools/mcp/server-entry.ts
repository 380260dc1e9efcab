/** How to reach one MCP server. */

import { HamsterError } from '../../platform/errors.ts';
import { Mask } from '../../platform/secrets/mask.ts';

export interface ProgramEntry {
  name: string;
  type: 'stdio';
  command: string;
  args: string[];
  env: Record<string, string>;
  /** Relative to the project's root. */
  cwd?: string | undefined;
}

export interface WebEntry {
  name: string;
  /** `sse` is the transport that streamable HTTP replaced. */
  type: 'http' | 'sse';
  url: string;
  headers: Record<string, string>;
  /** For a provider at which Hamster cannot register itself, or that needs other scopes. */
  oauth?: { clientId?: string; clientSecret?: string; scope?: string } | undefined;
}

export type ServerEntry = ProgramEntry | WebEntry;

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const SECRET_NAME = /token|key|secret|passw|auth|credential|cookie/i;

/** The command or address, less the parts of an address in which people put keys. */
export function targetOf(entry: ServerEntry): string {
  if (entry.type === 'stdio') return [entry.command, ...entry.args].join(' ');
  return entry.url.replace(/(?<=\/\/)[^/]*@/, '***@').replace(/\?.*/s, '?***');
}

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`. */
export function withVariables(entry: ServerEntry, variables: NodeJS.ProcessEnv): ServerEntry {
  const fill = (text: string): string =>
    text.replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
      const value = variables[name] || (fallback ?? variables[name]);
      if (value !== undefined) return value;
      throw new HamsterError(`The MCP server ${entry.name} needs the variable ${name}.`, {
        hint: 'Set it, and start Hamster again.',
      });
    });
  return JSON.parse(JSON.stringify(entry), (key, value) =>
    typeof value === 'string' && key !== 'name' ? fill(value) : value,
  );
}

/** Keeps the keys that a server was given out of what it says to the model. */
export function maskFor(entry: ServerEntry): Mask {
  const given = Object.entries(entry.type === 'stdio' ? entry.env : entry.headers);
  const secrets = given.filter(([name]) => SECRET_NAME.test(name));
  return new Mask(secrets.map(([name, value]) => [name, value.replace(/^(Bearer|Basic) /i, '')]));
}

export function hasOwnAuthorization({ headers }: WebEntry): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
}

export class LoginNeededError extends HamsterError {
  constructor(server: string) {
    super(`The MCP server ${server} needs a login.`, {
      hint: `Run \`hamster mcp login ${server}\`.`,
    });
  }
}
