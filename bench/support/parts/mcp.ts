/** What the MCP benchmark sets Hamster's server against: the SDK alone, and the tools alone. */

import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Draft } from '../../../src/draft/draft.ts';
import { startActivity } from '../../../src/draft/history.ts';
import { SeenFiles } from '../../../src/draft/seen-files.ts';
import { callTool } from '../../../src/tools/call-tool.ts';
import { Gate } from '../../../src/tools/permission/gate.ts';
import { answerUnattended } from '../../../src/tools/permission/question.ts';
import { PermissionRules } from '../../../src/tools/permission/rules.ts';
import { tools } from '../../../src/tools/tools.ts';
import { openSetup } from '../../../src/workspace/setup.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';

/** Run as a program, with the argument `--serve-nothing`, this file serves one tool that does nothing. */
export const program: string = fileURLToPath(import.meta.url);

if (process.argv[2] === '--serve-nothing') {
  serveStdio(() => {
    const server = new McpServer({ name: 'empty', version: '1' });
    server.registerTool('nothing', {}, () => ({ content: [] }));
    return server;
  });
}

/** Calls a tool as the agent's loop does, less its record of the conversation. */
export async function directCaller(
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<(name: string, args: object) => Promise<{ text: string; isError: boolean }>> {
  const setup = await openSetup({ cwd, env });
  const hooks = { notify() {}, progress() {}, confirm: async () => false };
  const workspace = new Workspace(setup, Draft.create(setup.project), hooks);
  const gate = new Gate(new PermissionRules(setup.project), answerUnattended({ yes: false }));
  const seenFiles = new SeenFiles(workspace.draft);
  const activity = startActivity('turn', 'bench');
  const { signal } = new AbortController();
  const context = { workspace, seenFiles, activity, signal, mode: 'draft' as const, onOutput() {} };
  return async (name, args) => {
    const call = { id: name, name, arguments: JSON.stringify(args) };
    const result = await callTool(tools, call, gate, context);
    seenFiles.deliver();
    return result;
  };
}
