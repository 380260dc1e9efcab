import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Recording, recordingSchema } from '../../agent/recorded-model.ts';
import { runGit } from '../../platform/git.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { parseStored } from '../../platform/stored-json.ts';
import { findWorkRoots } from '../../platform/work-folders.ts';
import { openSetup, type Setup } from '../../workspace/setup.ts';

export const INTRODUCTION =
  "This is a demo on a scratch project. The model's replies are recorded; the tools, the tests, the draft, apply and undo are real.";

export const PARTING = 'The scratch project is removed. Run `hamster` in one of your own.';

export interface Scratch {
  recording: Recording;
  openSetup(): Promise<Setup>;
}

/** Relative to the bundle, in `dist/`. */
const EXAMPLE = fileURLToPath(new URL('../examples/demo/', import.meta.url));

/** Runs `work` on a copy of the example, with state of its own, and removes both afterwards. */
export async function inScratch(work: (scratch: Scratch) => Promise<void>): Promise<void> {
  const file = join(EXAMPLE, 'recording.json');
  const recording = parseStored(fs.readFileSync(file, 'utf8'), recordingSchema, file);
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'hamster-demo-')));
  const cwd = join(folder, 'split-bill');
  const { HAMSTER_RUNNER, HAMSTER_VIEW } = process.env;
  const env = {
    HAMSTER_HOME: join(folder, 'state'),
    HAMSTER_KEYCHAIN: 'off',
    HAMSTER_RUNNER,
    HAMSTER_VIEW,
  };
  try {
    fs.cpSync(join(EXAMPLE, 'project'), cwd, { recursive: true });
    // The temporary folder may lie in a repository, which must not become the project, git or no git.
    await runGit(cwd, ['init', '--quiet', '--initial-branch=main']);
    fs.mkdirSync(join(cwd, '.git'), { recursive: true });
    await work({ recording, openSetup: () => openSetup({ cwd, env }) });
  } finally {
    for (const path of [...findWorkRoots(env.HAMSTER_HOME), folder]) removeTree(path);
  }
}
