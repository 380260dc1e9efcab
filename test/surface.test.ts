/**
 * What the manual promises to users' scripts, settings and programs. `e2e/release.test.ts` and
 * `e2e/json-output.test.ts` have the JSON output.
 */

import fs from 'node:fs';
import type { Command } from 'commander';
import { it } from 'vitest';
import * as z from 'zod';
import manifest from '../package.json' with { type: 'json' };
import { buildProgram } from '../src/cli/program.ts';
import { builtInCommands } from '../src/commands/commands.ts';
import { defaultOf, settingEntries } from '../src/config/setting-names.ts';
import * as library from '../src/library/index.ts';
import { ExitCode } from '../src/platform/errors.ts';
import { allRoutes } from '../src/server/routes/routes.ts';
import { serveIn } from './protocols/mcp/client.ts';
import { serve } from './server/support.ts';
import { makeFolder } from './support/folders.ts';
import { acceptedBy, expectKept, recordDocumented } from './support/surface.ts';

function factsOf(command: Command, path: string): string[] {
  const operands = command.registeredArguments.flatMap(({ required, variadic }, index) =>
    ['exists', !required && 'may be left out', variadic && 'may repeat']
      .filter(Boolean)
      .map((fact) => `${path}: argument ${index + 1} ${fact}`),
  );
  const flags = command.options.flatMap(({ short, long, required, argChoices = [], envVar }) => [
    ...[short, long].filter(Boolean).map((flag) => `${path} ${flag}${required ? ' VALUE' : ''}`),
    ...argChoices.map((choice) => `${path} ${long} ${choice}`),
    ...(envVar ? [`${path} ${long} reads ${envVar}`] : []),
  ]);
  const children = command.commands.flatMap((child) =>
    [child.name(), ...child.aliases()].flatMap((name) => factsOf(child, `${path} ${name}`)),
  );
  return [path, ...operands, ...flags, ...children];
}

it('keeps its commands, flags and exit codes', async () => {
  const facts = [
    ...factsOf(await buildProgram(), 'hamster'),
    ...builtInCommands.map(({ name }) => `/${name}`),
    ...Object.entries(ExitCode).map(([name, code]) => `exit code ${code} is ${name}`),
  ];
  recordDocumented('commands', facts);
  expectKept('commands', facts);
});

it('keeps its settings', () => {
  const factsOfSetting = ({ key, schema, variable }: (typeof settingEntries)[number]) => [
    ...acceptedBy(key, z.toJSONSchema(schema, { unrepresentable: 'any' })),
    `${key} defaults to ${JSON.stringify(defaultOf(schema) ?? null)}`,
    ...(variable ? [`${key} reads ${variable}`] : []),
  ];
  const listed = settingEntries.filter(({ hidden }) => !hidden);
  recordDocumented('settings', listed.flatMap(factsOfSetting));
  expectKept('settings', settingEntries.flatMap(factsOfSetting));
});

it("keeps the team server's routes", async () => {
  const { team } = await serve();
  const facts = allRoutes(team()).map(
    ({ endpoint, access }) => `${endpoint} for ${access === 'proof' ? 'anyone' : access}`,
  );
  expectKept('routes', facts);
});

it("keeps the MCP server's tools", async () => {
  const { tools } = await (await serveIn(makeFolder())).client.listTools();
  const facts = tools.flatMap(({ name, inputSchema }) => acceptedBy(name, inputSchema));
  expectKept('mcp-tools', facts);
});

it("keeps the package's exports, and each line of their types", () => {
  const source = fs.readFileSync('src/library/api.d.ts', 'utf8').replace(/\/\*[\s\S]*?\*\//g, '');
  const types = source.split(/^(?=export )/m).flatMap((declaration) => {
    const [head, ...members] = declaration.split('\n').map((line) => line.trim().replace(/;$/, ''));
    const named = members.filter((member) => /\w/.test(member));
    return head ? [head, ...named.map((member) => `${head} ${member}`)] : [];
  });
  const facts = [
    ...Object.keys(manifest.bin).map((name) => `program ${name}`),
    ...Object.keys(manifest.exports).map((name) => `entry ${name}`),
    ...Object.keys(library).map((name) => `value ${name}`),
    ...types,
  ];
  recordDocumented('exports', facts);
  expectKept('exports', facts);
});
