/**
 * Remembers probes that passed, for as long as nothing that they depend on is seen to change.
 * A stale entry cannot weaken isolation: the jail then fails to start, and nothing runs.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Project } from '../draft/project.ts';
import { isDiskFull } from '../platform/disk-space.ts';
import { diskFullError } from '../platform/errors.ts';
import { findProgram } from './programs.ts';
import type { Probe } from './runners/runner.ts';
import { signatureOf } from './views/signature.ts';

const KERNEL_FACTS = [
  'kernel/random/boot_id',
  'kernel/unprivileged_userns_clone',
  'kernel/apparmor_restrict_unprivileged_userns',
  'user/max_user_namespaces',
].map((name) => `/proc/sys/${name}`);

export async function probeOnce(
  project: Project,
  name: 'bubblewrap' | 'overlay',
  probe: () => Promise<Probe>,
): Promise<Probe> {
  if (process.platform !== 'linux') return probe();
  const file = join(project.folder, `${name}-works.json`);
  const record = JSON.stringify({ format: 1, facts: readFacts(project) });
  if (fs.existsSync(file) && fs.readFileSync(file, 'utf8') === record) return { works: true };

  const result = await probe();
  if (result.works) fs.writeFileSync(file, record);
  // A full disk says nothing of the jail, and must not make `auto` settle for a weaker one.
  else if (isDiskFull(project.folder)) throw diskFullError(project.folder);
  return result;
}

function readFacts({ root, folder }: Project): unknown[] {
  const programs = ['bwrap', 'nsenter'].flatMap((name) => findProgram(name) ?? []);
  return [
    process.getuid?.(),
    fs.readlinkSync('/proc/self/ns/user'),
    fs.readlinkSync('/proc/self/ns/mnt'),
    ...KERNEL_FACTS.filter(fs.existsSync).map((file) => fs.readFileSync(file, 'utf8')),
    ...programs.map((program) => [program, signatureOf(fs.statSync(program))]),
    ...[root, folder].map((path) => fs.statSync(path).dev),
  ];
}
