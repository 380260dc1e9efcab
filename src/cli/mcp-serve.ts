import { Console } from 'node:console';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Option } from 'commander';
import { ExitCode, UsageError } from '../platform/errors.ts';
import type { OpenOffer } from '../protocols/mcp/offer.ts';
import type { Leave } from '../protocols/mcp/visit.ts';
import type { Setup } from '../workspace/setup.ts';
import { flagsFrom, openHere } from './open.ts';
import { type AgentOptions, addTurnOptions, port } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, warn } from './terminal/output.ts';

const SHORTEST_TOKEN = 16;

interface ServeFlags extends AgentOptions, Leave {
  http?: number | true;
  project?: string;
}

export const mcpServe: Subcommand = (command) =>
  addTurnOptions(
    command
      .description('give another agent a draft, the briefs and ship, as MCP tools; it needs no key')
      .option('--http [port]', 'serve HTTP on loopback, with a token, in place of stdio', port)
      .option('--project <folder>', 'the project, if the client starts this somewhere else')
      .option('--draft <id>', 'work in this draft, not a new one')
      .addOption(new Option('-c, --continue', 'work in the current draft').conflicts('draft'))
      .option('-y, --yes', "answer the agent's permission questions yes")
      .option('--allow-apply', 'let the agent apply its draft, once the checks pass')
      .option('--allow-old-failures', 'apply and ship despite failures that were there before'),
  ).action(serve);

async function serve(flags: ServeFlags): Promise<void> {
  // Standard output is the protocol's alone, whatever a library chooses to log.
  globalThis.console = new Console(process.stderr);
  const { openOffer } = await import('../protocols/mcp/offer.ts');
  const openSetup = (folder: string): Promise<Setup> => openHere(flagsFrom(flags), folder);
  const offer = openOffer({ ...flags, cwd: process.cwd(), openSetup, log: warn });
  try {
    await (flags.http === undefined ? serveStdio(offer) : serveHttp(offer, flags));
  } finally {
    await offer.close();
  }
  if (interruption.aborted) process.exitCode = ExitCode.interrupted;
}

async function serveStdio(offer: OpenOffer): Promise<void> {
  if (process.stdin.isTTY) warn('This command is for an MCP client to start. Ctrl-D ends it.');
  const { serveOnPipes } = await import('../protocols/mcp/stdio.ts');
  const pipes = { input: process.stdin, output: process.stdout };
  await serveOnPipes(offer, { ...pipes, log: warn, signal: interruption });
}

async function serveHttp(offer: OpenOffer, flags: ServeFlags): Promise<void> {
  const given = process.env.HAMSTER_MCP_TOKEN?.trim() || undefined;
  if (given !== undefined && (given.length < SHORTEST_TOKEN || /[^!-~]/.test(given))) {
    throw new UsageError(
      `HAMSTER_MCP_TOKEN must be ${SHORTEST_TOKEN} or more ASCII characters, with no spaces.`,
      'Unset it, and Hamster makes one.',
    );
  }
  const token = given ?? randomBytes(24).toString('base64url');
  // A person is watching, so a wrong folder or setting is theirs to hear of now.
  if (offer.visit.place.tools.length > 0) {
    const hint = "Start it in a project's folder, or name one with --project.";
    throw new UsageError(`${process.cwd()} is no project.`, hint);
  }
  const { project } = await offer.visit.setup();
  if (flags.draft !== undefined) await offer.visit.seat();

  const { listenOnLoopback } = await import('../protocols/mcp/http.ts');
  const listener = await listenOnLoopback(offer, {
    port: typeof flags.http === 'number' ? flags.http : 0,
    token,
  });
  print(`Serving ${project.root} at ${listener.url}`);
  print(`Authorization: Bearer ${given ? '$HAMSTER_MCP_TOKEN' : token}`);
  if (!interruption.aborted) await once(interruption, 'abort');
  await listener.close();
}
