import { stripVTControlCharacters } from 'node:util';
import { type Environments, isBuilding, type Saved } from '../../environments/api.ts';
import { follow } from '../../environments/follow.ts';
import { describeOutcome, describePaste } from '../../operations/reports/environments.ts';
import { ExitCode } from '../../platform/errors.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, printJson, warn } from '../terminal/output.ts';
import type { PlaceFlags } from './connect.ts';

/** Shows a build's log line by line, to its end. Of a line that was redrawn, its last state. */
export async function showLog(
  api: Environments,
  { name, build }: { name: string; build: number },
  say: (line: string) => void,
): Promise<void> {
  const show = (line: string): void =>
    say(stripVTControlCharacters(line.trimEnd().split('\r').at(-1) ?? ''));
  let rest = '';
  for await (const { text } of follow((at) => api.readLog(name, { ...at, build }, interruption))) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    lines.forEach(show);
  }
  if (rest) show(rest);
}

/** Says what was saved and, with `waits`, sees the build through, and any that takes its place. */
export async function concludeSave(
  api: Environments,
  { environment: saved, keys, notices }: Saved,
  { json, waits }: PlaceFlags & { waits: boolean },
): Promise<void> {
  notices.forEach(warn);
  if (keys.length > 0 && !json) print(describePaste(keys));
  let environment = saved;
  while (waits && isBuilding(environment.status)) {
    await showLog(api, environment, warn);
    environment = await api.getEnvironment(environment.name);
    process.exitCode = environment.status === 'needs_action' ? ExitCode.failed : ExitCode.done;
  }
  if (json) printJson({ ...environment, keys });
  else print(describeOutcome(environment));
}
