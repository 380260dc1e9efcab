/** Logging in to an MCP server. It is apart from `mcp.ts` so that OAuth is loaded only for this. */

import { HamsterError, UsageError } from '../platform/errors.ts';
import { logIn } from '../tools/mcp/log-in.ts';
import type { McpServer } from '../tools/mcp/server.ts';
import { StoredLogin } from '../tools/mcp/stored-login.ts';
import type { Setup } from '../workspace/setup.ts';
import { browserOf } from './browser.ts';
import type { Dialogue } from './dialogue.ts';

export async function loginTo(server: McpServer, setup: Setup, dialogue: Dialogue): Promise<void> {
  const { name, known } = server;
  if (known.hold === 'untrusted') {
    throw new HamsterError(`${name} is from the project's .mcp.json, which is not trusted.`, {
      hint: 'Read the file, then run `hamster trust`.',
    });
  }
  const { entry } = server;
  if (entry.type === 'stdio') {
    const hint = 'Give it its key in a variable, with `hamster mcp add --env`.';
    throw new UsageError(`${name} is a program on this machine, so it has no login.`, hint);
  }
  const { notice } = await logIn(entry, setup, browserOf(setup, dialogue));
  dialogue.say(`Logged in to ${name}.`);
  if (notice) dialogue.say(notice);
}

/** What to tell the user, or undefined if there was no login. */
export async function forgetLogin({ entry }: McpServer, setup: Setup): Promise<string | undefined> {
  const forgotten = entry.type !== 'stdio' && (await new StoredLogin(entry, setup).forget());
  if (!forgotten) return undefined;
  return [`Forgot the login to ${entry.name}.`, forgotten.notice].filter(Boolean).join('\n');
}
