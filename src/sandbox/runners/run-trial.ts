import type { Launch, RunningCommand } from './runner.ts';

/** Runs a probe's command to its end, with no doors open. Gives its exit code and trimmed output. */
export async function runTrial(
  trial: Pick<Launch, 'command' | 'viewFolder'>,
  start: (launch: Launch) => Promise<RunningCommand>,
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
