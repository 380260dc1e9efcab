/** The values of an environment's variables, which no commit may bring into a repository. */

import { isUtf8 } from 'node:buffer';
import { contentOf } from '../../draft/diff/file-diff.ts';
import type { FileChange } from '../../draft/entry.ts';
import { askGit } from '../../platform/git.ts';
import { listSome } from '../../platform/wording.ts';
import { Mask } from '../../platform/secrets/mask.ts';
import type { Work } from './layers.ts';
import type { Run } from './run.ts';
import type { Secret } from './secret-values.ts';

/** By path, the secrets that a file holds. */
export type Leaks = ReadonlyMap<string, Secret[]>;

/** What the branch holds already, in any file or name, is no secret from those who can read it. */
export async function findLeaks(run: Run, work: Work): Promise<Leaks> {
  // Each goes by its place in the list, since one variable may have several parts.
  const mask = new Mask(run.secrets.map(({ text }, index) => [`${index}`, text]));
  const found = [...work].map(
    ([path, change]) => [path, secretsIn(run, mask, path, change)] as const,
  );
  const unknown = new Set<Secret>();
  for (const secret of new Set(found.flatMap(([, secrets]) => secrets))) {
    if (!(await isOnBranch(run, secret))) unknown.add(secret);
  }
  const leaks = new Map<string, Secret[]>();
  for (const [path, secrets] of found) {
    const leaked = secrets.filter((secret) => unknown.has(secret));
    if (leaked.length > 0) leaks.set(path, leaked);
  }
  return leaks;
}

/** `work` with marks in place of the secrets in its text files. Other leaks are still there. */
export function maskLeaks({ setup }: Run, work: Work, leaks: Leaks): Work {
  const { blobs } = setup.project;
  const masked = new Map(work);
  for (const [path, change] of work) {
    const secrets = leaks.get(path);
    if (!secrets || change.current.kind !== 'file') continue;
    const content = blobs.read(change.current.hash);
    if (content.includes(0) || !isUtf8(content)) continue;
    const mask = new Mask(secrets.map(({ name, text }) => [name, text]));
    const hash = blobs.put(Buffer.from(mask.apply(content.toString())));
    masked.set(path, { ...change, current: { ...change.current, hash } });
  }
  return masked;
}

/** `the value of TOKEN is in a.txt`. */
export function describeLeaks(leaks: Leaks): string {
  const names = [...new Set([...leaks.values()].flat().map(({ name }) => name))];
  return `the value of ${listSome(names)} is in ${listSome([...leaks.keys()], 20)}`;
}

function secretsIn(
  { setup, secrets }: Run,
  mask: Mask,
  path: string,
  { current }: FileChange,
): Secret[] {
  if (secrets.length === 0 || current.kind === 'absent') return [];
  const content = contentOf(setup.project.blobs, current);
  const encoded = new Set(mask.namesIn(content.toString()));
  return secrets.filter(
    ({ text }, index) => path.includes(text) || content.includes(text) || encoded.has(`${index}`),
  );
}

/** The text goes by standard input: any user of the machine can read a command's arguments. */
async function isOnBranch({ planned, branch }: Run, { text }: Secret): Promise<boolean> {
  const search = ['grep', '-l', '--fixed-strings', '-f', '-', branch.tip, '--'];
  if ((await askGit(planned.root, search, { input: text, answers: [1] })).length > 0) return true;
  const paths = await askGit(planned.root, ['ls-tree', '-r', '-z', '--name-only', branch.tip]);
  return paths.includes(text);
}
