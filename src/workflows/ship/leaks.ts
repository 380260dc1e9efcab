/** Keeps the secret values of an environment's variables out of commits. */

import { isUtf8 } from 'node:buffer';
import { contentOf } from '../../draft/diff/file-diff.ts';
import type { FileChange } from '../../draft/entry.ts';
import { askGit } from '../../platform/git.ts';
import { Mask, partsOf } from '../../platform/secrets/mask.ts';
import { listSome } from '../../platform/wording.ts';
import type { ShipBranch } from './branch.ts';
import type { ShipContext } from './context.ts';
import type { ChangeSet } from './tree-state.ts';

interface LeakSearch extends Pick<ShipContext, 'setup' | 'userProject'> {
  branch: Pick<ShipBranch, 'tip'>;
  secrets: VariableSecret[];
}

/** By path, the secrets that a file holds. */
export type Leaks = ReadonlyMap<string, VariableSecret[]>;

/**
 * Finds the secrets in `work`. A value that the branch already has, in any file or path, is no
 * leak, since its readers know it.
 */
export async function findLeaks(run: LeakSearch, work: ChangeSet): Promise<Leaks> {
  // Secrets are named by their index, since one variable may have several parts.
  const mask = new Mask(run.secrets.map(({ text }, index) => [`${index}`, text]));
  const found = [...work].map(
    ([path, change]) => [path, secretsIn(run, mask, path, change)] as const,
  );
  const unknown = new Set<VariableSecret>();
  for (const secret of new Set(found.flatMap(([, secrets]) => secrets))) {
    if (!(await isOnBranch(run, secret))) unknown.add(secret);
  }
  const leaks = new Map<string, VariableSecret[]>();
  for (const [path, secrets] of found) {
    const leaked = secrets.filter((secret) => unknown.has(secret));
    if (leaked.length > 0) leaks.set(path, leaked);
  }
  return leaks;
}

/** Masks the secrets in the text files of `work`. Leaks in paths and binary files remain. */
export function maskLeaks({ setup }: LeakSearch, work: ChangeSet, leaks: Leaks): ChangeSet {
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

/** Gives a clause: `the value of TOKEN is in a.txt`. */
export function describeLeaks(leaks: Leaks): string {
  const names = [...new Set([...leaks.values()].flat().map(({ name }) => name))];
  return `the value of ${listSome(names)} is in ${listSome([...leaks.keys()], 20)}`;
}

function secretsIn(
  { setup, secrets }: LeakSearch,
  mask: Mask,
  path: string,
  { current }: FileChange,
): VariableSecret[] {
  if (secrets.length === 0 || current.kind === 'absent') return [];
  const content = contentOf(setup.project.blobs, current);
  const encoded = new Set(mask.namesIn(content.toString()));
  return secrets.filter(
    ({ text }, index) => path.includes(text) || content.includes(text) || encoded.has(`${index}`),
  );
}

/**
 * The text is passed on standard input, since any user of the machine can read a command's
 * arguments.
 */
async function isOnBranch(
  { userProject, branch }: LeakSearch,
  { text }: VariableSecret,
): Promise<boolean> {
  const search = ['grep', '-l', '--fixed-strings', '-f', '-', branch.tip, '--'];
  if ((await askGit(userProject.root, search, { input: text, answers: [1] })).length > 0)
    return true;
  const paths = await askGit(userProject.root, ['ls-tree', '-r', '-z', '--name-only', branch.tip]);
  return paths.includes(text);
}

export interface VariableSecret {
  name: string;
  /** The value, or a part of it that is masked by itself. */
  text: string;
}

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|PW|PIN(?!G)|CRED|AUTH|PRIVATE|SALT|SEED|SIGN|COOKIE/i;
/** The last word says what a variable is: `AUTH_PROVIDER` is a provider. */
const SETTING_NAME = /(^|_)(MODE|TYPE|PROVIDER|DRIVER|METHOD|STRATEGY|SAMESITE|TTL|REGION|TZ)$/i;
const CHOICE = /^[a-z][a-z_/-]{0,23}\d?$/i;
const WORD = /^[a-z]{1,12}$|^[A-Z]{1,12}$/;
const NUMBER = /^\d{1,8}$|^v?\d{1,3}(\.\d{1,3}){1,3}$/;
const LOCAL_ADDRESS = /^([a-z+]+:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?\/?$/;
const STOCK_PASSWORD = /^(postgres|password|secret|example|changeme)$/;
const KEY_ARMOUR = /^-----(BEGIN|END) [A-Z\d ]+-----$/;

/**
 * Picks the values that are secrets. Those that ordinary code would contain too, such as `true` or
 * a port, are not.
 */
export function secretsAmong(variables: Record<string, string>): VariableSecret[] {
  return Object.entries(variables)
    .filter(([name, value]) => !isCommonplace(name, value))
    .flatMap(([name, value]) => partsOf(value).map((text) => ({ name, text })))
    .filter(({ text }) => !STOCK_PASSWORD.test(text) && !KEY_ARMOUR.test(text));
}

function isCommonplace(name: string, value: string): boolean {
  if (LOCAL_ADDRESS.test(value)) return true;
  if (SETTING_NAME.test(name)) return CHOICE.test(value) || NUMBER.test(value);
  return !SECRET_NAME.test(name) && (WORD.test(value) || NUMBER.test(value));
}
