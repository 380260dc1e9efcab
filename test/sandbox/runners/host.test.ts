import { chmodSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { hostRunner } from '../../../src/sandbox/runners/host.ts';
import { thisSystem } from '../../../src/sandbox/runners/shell.ts';
import { fakeProgram } from '../../support/fake-programs.ts';
import { git, makeFolder, makeRepo, snapshot, writeFiles } from '../../support/folders.ts';
import { makeContext, run } from './launching.ts';

afterEach(() => vi.unstubAllEnvs());

it('passes its probe', async () => {
  expect(await hostRunner.probe(makeContext())).toEqual({ works: true });
});

describe.skipIf(process.platform === 'win32')('the host runner', () => {
  it('fails its probe when the shell succeeds without running the line', async () => {
    const placeholder = fakeProgram('bash', 'case "$*" in *"exit 43") exit 43;; esac');
    vi.stubEnv('PATH', dirname(placeholder));
    const exists = vi.spyOn(thisSystem, 'exists').mockImplementation((it) => it === placeholder);
    onTestFinished(() => exists.mockRestore());
    expect(await hostRunner.probe(makeContext())).toMatchObject({
      works: false,
      reason: expect.stringContaining('it printed nothing'),
    });
  });

  it('starts in the launch folder, with a private temporary folder and no API key', async () => {
    vi.stubEnv('OPENROUTER_API_KEY', 'dummy');
    const context = makeContext();
    const view = makeFolder({ 'pkg/a': '' });
    const line = 'pwd; echo "$TMPDIR"; echo "[$OPENROUTER_API_KEY]"';
    const { stdout } = await run(hostRunner.create(context), view, line, { startFolder: 'pkg' });
    expect(stdout).toBe(`${view}/pkg\n${context.tempFolder}\n[]\n`);
  });

  it("runs the draft's program when the project's virtual environment is active", async () => {
    const context = makeContext();
    const view = makeFolder();
    for (const [word, folder] of Object.entries({ project: context.projectRoot, draft: view })) {
      writeFiles(folder, { '.venv/bin/tool': `#!/bin/sh\necho ${word} "$VIRTUAL_ENV"` });
      chmodSync(join(folder, '.venv/bin/tool'), 0o755);
    }
    vi.stubEnv('VIRTUAL_ENV', join(context.projectRoot, '.venv'));
    vi.stubEnv('PATH', `${context.projectRoot}/.venv/bin:${process.env.PATH}`);
    for (const command of ['tool', ['tool']]) {
      const { stdout } = await run(hostRunner.create(context), view, command);
      expect(stdout).toBe(`draft ${view}/.venv\n`);
    }
  });

  it('opens no pager or editor', async () => {
    const view = makeRepo();
    for (const name of ['core.pager', 'core.editor']) git(view, 'config', name, 'sleep 600 #');
    const line = 'git -p log; git -c user.name=T -c user.email=t@example.com commit --allow-empty';
    const { stdout, stderr } = await run(hostRunner.create(makeContext()), view, line);
    expect(stdout).toContain('Start');
    expect(stderr).toContain('empty commit message');
  });

  it("keeps git out of the project's index, whatever variables Hamster inherited", async () => {
    const projectRoot = makeRepo({ 'a.txt': 'a' });
    const view = makeRepo();
    writeFiles(view, { 'b.txt': 'b' });
    const before = snapshot(projectRoot);
    vi.stubEnv('GIT_INDEX_FILE', join(projectRoot, '.git/index'));
    const { code } = await run(
      hostRunner.create(makeContext({}, { projectRoot })),
      view,
      'git add .',
    );
    expect(code).toBe(0);
    expect(snapshot(projectRoot)).toEqual(before);
  });

  it('keeps git out of a repository above the view', async () => {
    const view = join(makeRepo(), 'view');
    mkdirSync(view);
    const { stderr } = await run(hostRunner.create(makeContext()), view, 'git status');
    expect(stderr).toContain('not a git repository');
  });
});
