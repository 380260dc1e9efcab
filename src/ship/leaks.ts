/** The values of an environment's variables, which no commit may bring into a repository. */

import { contentOf } from '../draft/diff/file-diff.ts';
import type { Change } from '../draft/entry.ts';
import { askGit, runGit } from '../platform/git.ts';
import { listSome } from '../platform/wording.ts';
import { partsOf } from '../sandbox/doors/mask.ts';
import type { Work } from './layers.ts';
import type { Run } from './run.ts';

export interface Secret {
  name: string;
  /** The value, or a part of it that is masked by itself. */
  text: string;
}

/** By path, the names of the variables whose values a file holds. */
export type Leaks = ReadonlyMap<string, string[]>;

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|PW|PIN|CRED|AUTH|PRIVATE|SALT|SEED|SIGN|COOKIE/i;
const WORD = /^[a-z]{1,12}$|^[A-Z]{1,12}$/;
const NUMBER = /^\d{1,8}$|^v?\d{1,3}(\.\d{1,3}){1,3}$/;
const LOCAL_ADDRESS = /^([a-z+]+:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?\/?$/;

/** Honest code spells `production` or `localhost:3000` too, so such a value forbids nothing. */
export function secretsAmong(variables: Record<string, string>): Secret[] {
  const isCommonplace = (name: string, value: string): boolean =>
    LOCAL_ADDRESS.test(value) ||
    (!SECRET_NAME.test(name) && (WORD.test(value) || NUMBER.test(value)));
  return Object.entries(variables)
    .filter(([name, value]) => !isCommonplace(name, value))
    .flatMap(([name, value]) => partsOf(value).map((text) => ({ name, text })));
}

/** What the branch holds already, in any file or name, is no secret from those who can read it. */
export async function findLeaks(run: Run, work: Work): Promise<Leaks> {
  const found = [...work].map(([path, change]) => [path, secretsIn(run, path, change)] as const);
  const unknown = new Set<Secret>();
  for (const secret of new Set(found.flatMap(([, secrets]) => secrets))) {
    if (!(await isOnBranch(run, secret))) unknown.add(secret);
  }
  const leaks = new Map<string, string[]>();
  for (const [path, secrets] of found) {
    const names = secrets.filter((secret) => unknown.has(secret)).map(({ name }) => name);
    if (names.length > 0) leaks.set(path, [...new Set(names)]);
  }
  return leaks;
}

/** `the value of TOKEN is in a.txt`. */
export function describeLeaks(leaks: Leaks): string {
  const names = [...new Set([...leaks.values()].flat())];
  return `the value of ${listSome(names)} is in ${listSome([...leaks.keys()], 20)}`;
}

function secretsIn({ setup, secrets }: Run, path: string, { current }: Change): Secret[] {
  if (secrets.length === 0 || current.kind === 'absent') return [];
  const content = contentOf(setup.project.blobs, current);
  return secrets.filter(({ text }) => path.includes(text) || content.includes(text));
}

/** The text goes by standard input: any user of the machine can read a command's arguments. */
async function isOnBranch({ planned, branch }: Run, { text }: Secret): Promise<boolean> {
  const search = ['grep', '--quiet', '--fixed-strings', '-f', '-', branch.tip, '--'];
  if ((await runGit(planned.root, search, { input: text })).status === 0) return true;
  const paths = await askGit(planned.root, ['ls-tree', '-r', '-z', '--name-only', branch.tip]);
  return paths.includes(text);
}
