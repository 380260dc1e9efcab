import { expect, it, onTestFinished } from 'vitest';
import { ADDING, sourceWith } from '../../environments/support.ts';
import { playing } from '../../ship/support.ts';
import { cliIn, jsonLines, modelEnv } from '../../support/cli.ts';
import { testDocker } from '../../support/docker.ts';
import { writeFiles } from '../../support/folders.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';
import type { Subject } from './support.ts';

/** The other tests load a backend's client library whole. Users get what the bundle keeps of it. */
export function worksFromTheBundle(backend: string, subject: Subject) {
  it('builds and delivers from the built command', async () => {
    const model = await startScriptedModel([], { otherwise: playing(ADDING) });
    onTestFinished(() => model.close());
    // The task is long enough to make the guest count its tokens.
    const root = sourceWith({}, [{ body: 'Add the file. '.repeat(1500) }]);
    const { run, home } = cliIn(root, { ...modelEnv(model), DOCKER_HOST: testDocker.host });
    const settings = { ...subject.settings(), contextSize: 16_000 };
    writeFiles(home, { 'config.json': JSON.stringify(settings) });

    const where = ['--backend', backend, '--image', testDocker.image];
    const created = await run(['env', 'create', 'app', '--repo', '.', ...where]);
    expect(created.code, created.output).toBe(0);
    const { stdout, output } = await run(['deliver', 'demo', '--env', 'app', '--json']);
    const { id, status } = jsonLines(stdout).at(-1).delivery;
    expect(status, output).toBe('shipped');
    expect(await subject.remainsOf(id, home)).toEqual([]);
    expect((await run(['env', 'delete', 'app'])).code).toBe(0);
  });
}
