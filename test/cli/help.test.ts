import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.ts';
import { subcommands } from '../../src/cli/subcommands.ts';

test('--help lists each subcommand once: daily work first, then plans, teams and set-up', async () => {
  const help = (await buildProgram()).helpInformation();
  const sections = help.split(/^(?=\S.*:$)/m).map((section) => ({
    heading: section.split(':')[0],
    names: [...section.matchAll(/^ {2}([a-z][\w-]*)/gm)].map(([, name]) => name),
  }));
  const groups = sections.slice(sections.findIndex(({ heading }) => heading === 'Options') + 1);

  expect(groups).toEqual([
    { heading: 'Daily work', names: expect.arrayContaining(['run', 'diff', 'apply', 'undo']) },
    { heading: 'Plans', names: expect.arrayContaining(['brief', 'plan', 'ship']) },
    { heading: 'Teams', names: expect.arrayContaining(['env', 'deliver', 'serve']) },
    { heading: 'Set-up', names: expect.arrayContaining(['set-key', 'config', 'doctor']) },
  ]);
  expect(groups.flatMap(({ names }) => names)).toEqual(Object.keys(subcommands));
});
