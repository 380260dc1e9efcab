/** The trial commands with which a probe finds out whether a runner works. */

import fs from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../platform/remove-tree.ts';
import type { Launch, RunnerContext, StartedCommand } from './runner.ts';

/** Runs a probe's command to its end, with no doors open. Gives its exit code and trimmed output. */
export async function runTrial(
  trial: Pick<Launch, 'command' | 'viewFolder'>,
  start: (launch: Launch) => Promise<StartedCommand>,
): Promise<{ code: number; output: string }> {
  let output = '';
  const { exited } = await start({
    ...trial,
    startFolder: '',
    variables: {},
    network: false,
    publish: [],
    onOutput: (chunk) => {
      output += chunk;
    },
  });
  const { code } = await exited;
  return { code, output: output.trim() };
}

export const WRITE_ESCAPED = 'a write outside the draft went through';

/**
 * Runs a command that writes inside its view and outside. Returns why the jail does not work, or
 * undefined if it does. `start` also gets a folder that is removed afterwards.
 */
export async function tryJail(
  { tempFolder }: RunnerContext,
  start: (launch: Launch, scratch: string) => Promise<StartedCommand>,
): Promise<string | undefined> {
  fs.mkdirSync(tempFolder, { recursive: true });
  const scratch = fs.mkdtempSync(join(tempFolder, '../jail-probe-'));
  const [viewFolder, outside] = [join(scratch, 'view'), join(scratch, 'outside')];
  const command = ['/bin/sh', '-c', '(: >"$1") 2>/dev/null; : >inside', 'sh', outside];
  try {
    fs.mkdirSync(viewFolder);
    const { output } = await runTrial({ command, viewFolder }, (launch) => start(launch, scratch));
    if (fs.existsSync(outside)) return WRITE_ESCAPED;
    return fs.existsSync(join(viewFolder, 'inside')) ? undefined : output || 'nothing ran';
  } finally {
    removeTree(scratch);
  }
}
