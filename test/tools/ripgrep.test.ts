import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { agentIn, search } from '../support/agent.ts';
import { fakeProgram } from '../support/fake-programs.ts';
import { makeFolder } from '../support/folders.ts';

const program = vi.hoisted(() => ({ fake: undefined as string | undefined }));

vi.mock('@vscode/ripgrep', async (importReal) => {
  const real = await importReal<{ rgPath: string }>();
  return {
    get rgPath() {
      return program.fake ?? real.rgPath;
    },
  };
});

beforeEach(() => {
  program.fake = undefined;
});

const complains = (text: string) => `printf 'rg: ${text}\\n' >&2; exit 2`;

describe.skipIf(process.platform === 'win32')('a search', () => {
  it.each([
    ['kill -KILL $$', 'ripgrep failed: It was killed by SIGKILL.'],
    ['exit 127', 'ripgrep failed: It exited with code 127.'],
    ['exit 2', 'ripgrep failed: It exited with code 2.'],
    [complains('./a: Too many open files (os error 24)'), 'Too many open files'],
    [complains('./: Permission denied (os error 13)'), 'Permission denied'],
  ])('is an error after `%s`', async (script, cause) => {
    program.fake = fakeProgram('rg', script);
    const agent = await agentIn(makeFolder({ a: 'word' }));
    expect(await agent.use(search('word'))).toContain(cause);
    expect(await agent.use(search(''))).toContain(cause);
  });

  it('is an error if ripgrep cannot start', async () => {
    program.fake = join(makeFolder(), 'rg');
    const agent = await agentIn(makeFolder({ a: 'word' }));
    expect(await agent.use(search('word'))).toMatch(/ripgrep could not be run.*ENOENT/);
  });

  it('passes over entries that are unreadable or have vanished', async () => {
    const skipped = './a\\nb: Permission denied (os error 13)\\nrg: ./c: No such file (os error 2)';
    program.fake = fakeProgram('rg', complains(skipped));
    const agent = await agentIn(makeFolder());
    expect(await agent.use(search('word'))).toMatch(/^No matches/);
  });

  it('is not failed by a closed folder, or by a broken ignore file above the project', async () => {
    const root = join(makeFolder({ '.gitignore': '[z-a]\n', 'project/a': 'word' }), 'project');
    fs.mkdirSync(join(root, 'closed'), { mode: 0 });
    const agent = await agentIn(root);
    expect(await agent.use(search('word'))).toBe('a:1:word');
  });
});
