import fs from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../platform/remove-tree.ts';
import { runTrial } from './run-trial.ts';
import type { Launch, RunnerContext, RunningCommand } from './runner.ts';

export const LEAK = 'a write outside the draft went through';

/**
 * Runs a command that writes inside its view and outside. Returns why the jail does not work, or
 * undefined if it does. `start` also gets a folder that is removed afterwards.
 */
export async function tryJail(
  { tempFolder }: RunnerContext,
  start: (launch: Launch, scratch: string) => Promise<RunningCommand>,
): Promise<string | undefined> {
  fs.mkdirSync(tempFolder, { recursive: true });
  const scratch = fs.mkdtempSync(join(tempFolder, '../jail-probe-'));
  const [viewFolder, outside] = [join(scratch, 'view'), join(scratch, 'outside')];
  const command = ['/bin/sh', '-c', '(: >"$1") 2>/dev/null; : >inside', 'sh', outside];
  try {
    fs.mkdirSync(viewFolder);
    const { output } = await runTrial({ command, viewFolder }, (launch) => start(launch, scratch));
    if (fs.existsSync(outside)) return LEAK;
    return fs.existsSync(join(viewFolder, 'inside')) ? undefined : output || 'nothing ran';
  } finally {
    removeTree(scratch);
  }
}
