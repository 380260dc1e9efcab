/**
 * Remembers probes that passed, for as long as nothing that they depend on is seen to change.
 * A stale entry cannot weaken isolation: the jail then fails to start, and nothing runs.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import { isDiskFull } from '../platform/disk-space.ts';
import { makePrivateFolder, replaceFile } from '../platform/durable-file.ts';
import { diskFullError, unlessMissing } from '../platform/errors.ts';
import { findProgram } from './programs.ts';
import type { Probe, RunnerContext, RunnerKind } from './runners/runner.ts';
import { signatureOf } from './views/signature.ts';

const MOST_RECORDS = 100;
const KERNEL_FACTS = [
  'kernel/random/boot_id',
  'kernel/unprivileged_userns_clone',
  'kernel/apparmor_restrict_unprivileged_userns',
  'user/max_user_namespaces',
].map((name) => `/proc/sys/${name}`);

/** Only bubblewrap's result is remembered: the facts below are those that it depends on. */
export function probeRunner(kind: RunnerKind, context: RunnerContext): Promise<Probe> {
  const run = (): Promise<Probe> => kind.probe(context);
  return kind.name === 'bubblewrap' ? probeOnce(context, kind.name, run) : run();
}

export async function probeOnce(
  { folders, projectRoot }: Pick<RunnerContext, 'folders' | 'projectRoot'>,
  name: 'bubblewrap' | 'overlay',
  probe: () => Promise<Probe>,
): Promise<Probe> {
  if (process.platform !== 'linux') return probe();
  makePrivateFolder(folders.state);
  const file = join(folders.state, 'probes.jsonl');
  const record = JSON.stringify({ format: 1, name, facts: readFacts(projectRoot, folders.state) });
  const passed = unlessMissing(() => fs.readFileSync(file, 'utf8').split('\n')) ?? [];
  if (passed.includes(record)) return { works: true };

  const result = await probe();
  // Replaced whole and readable by all, so that one run under `sudo` does not lock the user out.
  if (result.works) replaceFile(file, [record, ...passed].slice(0, MOST_RECORDS).join('\n'), 0o644);
  // A full disk says nothing of the jail, and must not make `auto` settle for a weaker one.
  else if (isDiskFull(folders.state)) throw diskFullError(folders.state);
  return result;
}

function readFacts(projectRoot: string, state: string): unknown[] {
  const programs = ['bwrap', 'nsenter'].flatMap((name) => findProgram(name) ?? []);
  return [
    process.getuid?.(),
    fs.readlinkSync('/proc/self/ns/user'),
    fs.readlinkSync('/proc/self/ns/mnt'),
    ...KERNEL_FACTS.filter(fs.existsSync).map((file) => fs.readFileSync(file, 'utf8')),
    ...programs.map((program) => [program, signatureOf(fs.statSync(program))]),
    ...[projectRoot, state].map((path) => [path, fs.statSync(path).dev]),
  ];
}
