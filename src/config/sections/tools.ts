/** The settings of checks, language servers, the web tool and MCP servers. */

import * as z from 'zod';
import { group, setting, webAddress } from '../setting.ts';

export const checkSettings = {
  checks: group({
    commands: setting(z.array(z.string().trim().min(1)).optional(), {
      description: "The checks, run in the project's root in place of those that Hamster finds.",
    }),
    afterTurns: setting(z.boolean().default(true), {
      description: 'Whether checks run by themselves after a turn. `--no-checks` turns it off.',
    }),
    budget: setting(z.number().positive().default(60), {
      description: 'How long the checks may take after a turn in the REPL, in seconds.',
    }),
    timeout: setting(z.number().positive().default(1800), {
      description: 'How long they may take everywhere else, in seconds.',
    }),
    repairs: setting(z.int().min(0).max(10).default(2), {
      description: 'How many times a turn sends new failures back to the model.',
    }),
  }),
};

const customServer = z.strictObject({
  name: z.string().trim().min(1),
  command: z.array(z.string().min(1)).min(1),
  /** Each file extension, with the language id that the server knows it by. */
  languages: z.record(z.string().regex(/^\.?[\w+-]+$/), z.string().min(1)),
  options: z.json().optional(),
});

export type CustomServer = z.infer<typeof customServer>;

export const lspSettings = {
  lsp: group({
    enabled: setting(z.boolean().default(true), {
      description: "Whether language servers check the model's edits.",
      variable: 'HAMSTER_LSP',
    }),
    wait: setting(z.number().min(0).max(600).default(5), {
      description: "Seconds that an edit's result waits for a server before it says `not ready`.",
      variable: 'HAMSTER_LSP_WAIT',
    }),
    timeout: setting(z.number().positive().max(3600).default(300), {
      description: 'Seconds after which a server that has not answered is restarted.',
    }),
    maxServers: setting(z.int().positive().default(4), {
      description: 'How many language servers one Hamster runs at once, over all its drafts.',
    }),
    servers: setting(z.array(customServer).default([]), {
      description: 'More language servers, each `{name, command, languages}`.',
    }),
  }),
};

export const webSettings = {
  web: group({
    searchUrl: setting(webAddress.optional(), {
      description: 'A SearXNG server to search with, in place of DuckDuckGo.',
      variable: 'HAMSTER_SEARCH_URL',
    }),
    privateHosts: setting(z.array(z.string()).default([]), {
      description: 'Private hosts (`host` or `host:port`) whose pages may be read.',
    }),
    timeout: setting(z.number().positive().max(3600).default(20), {
      description: 'Seconds that one search or page may take.',
    }),
  }),
};

export const mcpSettings = {
  mcp: group({
    enabled: setting(z.boolean().default(true), {
      description: 'Whether the model gets the tools of your MCP servers.',
      variable: 'HAMSTER_MCP',
    }),
    timeout: setting(z.number().positive().max(3600).default(60), {
      description: 'Seconds that an MCP server may take to start, or stay silent in a call.',
      variable: 'HAMSTER_MCP_TIMEOUT',
    }),
    wait: setting(z.number().min(0).max(600).default(3), {
      description: 'Seconds that a first message waits for the tools of an MCP server never seen.',
    }),
    maxDirectTools: setting(z.int().min(0).max(100).default(20), {
      description: 'How many MCP tools may be in every request. The model looks up the others.',
    }),
  }),
};
