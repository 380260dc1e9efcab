/**
 * Finds the plan's files: on disk or with pending changes over them, and under which account's
 * folder.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Changes, fileChangesOf } from '../draft/entry.ts';
import type { Project } from '../draft/project.ts';
import { toProjectPath } from '../draft/resolve-path.ts';
import { explain, HamsterError, unlessMissing } from '../platform/errors.ts';
import { formatSize } from '../platform/wording.ts';

export const PLAN_FOLDER = '.hamster';
const MAX_DOCUMENT_BYTES = 1024 * 1024;

export interface PlanFiles {
  /** The names in a folder, sorted. Empty if it is not a folder. */
  list(folder: string): string[];
  /** Undefined if it is missing. An error's message is a clause about the file. */
  read(path: string): Buffer | undefined;
}

export function filesOnDisk(root: string): PlanFiles {
  return {
    list: (folder) => (unlessMissing(() => fs.readdirSync(join(root, folder))) ?? []).sort(),
    read(path) {
      const file = locatePlanFile(root, path);
      return file === undefined ? undefined : fs.readFileSync(file);
    },
  };
}

/**
 * The real path of a plan file. Its content goes to a model, so a link must not lead to a key or
 * out of the project.
 */
export function locatePlanFile(root: string, path: string): string | undefined {
  const file = unlessMissing(() => fs.realpathSync.native(join(root, path)));
  if (file === undefined) return undefined;
  const target = toProjectPath(fs.realpathSync.native(root), file);
  if (target === undefined || (target !== path && !/\.md$|\/\.state\.json$/i.test(target))) {
    throw new HamsterError('it is a link to something other than a Markdown file of the project');
  }
  const stats = fs.statSync(file);
  if (!stats.isFile()) throw new HamsterError('it is not a file');
  if (stats.size > MAX_DOCUMENT_BYTES) {
    throw new HamsterError(`it is over the limit of ${formatSize(MAX_DOCUMENT_BYTES)}`);
  }
  return file;
}

/** Lays `added` over `below`. A path whose content is undefined is deleted. */
export function withFiles(
  below: PlanFiles,
  added: ReadonlyMap<string, Buffer | undefined>,
): PlanFiles {
  return {
    list(folder) {
      const inside = [...added.keys()].filter((path) => path.startsWith(`${folder}/`));
      const names = inside.flatMap((path) => path.slice(folder.length + 1).split('/', 1));
      const isDeleted = (path: string): boolean => added.has(path) && !added.get(path);
      const all = [...new Set([...below.list(folder), ...names])];
      return all.filter((name) => !isDeleted(`${folder}/${name}`)).sort();
    },
    read: (path) => (added.has(path) ? added.get(path) : below.read(path)),
  };
}

export function filesWithChanges({ root, blobs }: Project, changes: Changes): PlanFiles {
  const pending = [...fileChangesOf(changes)]
    .filter(([path]) => path.startsWith(`${PLAN_FOLDER}/`))
    .map(
      ([path, { current }]) =>
        [path, current.kind === 'file' ? blobs.read(current.hash) : undefined] as const,
    );
  return withFiles(filesOnDisk(root), new Map(pending));
}

/** The path of `name` in `folder`, in whichever letter case it was saved. */
export function findIn(files: PlanFiles, folder: string, name: string): string {
  const names = files.list(folder);
  const found = names.includes(name) ? name : names.find((other) => other.toLowerCase() === name);
  return `${folder}/${found ?? name}`;
}

/** Hidden names are skipped, since editors keep their locks and backups under them. */
export function markdownIn(files: PlanFiles, folder: string): string[] {
  const names = files.list(folder).filter((name) => /^[^.].*\.md$/is.test(name));
  return names.map((name) => `${folder}/${name}`);
}

export const SECTIONS = ['briefs', 'blueprints', 'methods'];
export const NOT_ACCOUNTS = ['commands', ...SECTIONS];
export const STATE_FILE = '.state.json';

const stateSchema = z.object({
  account_slug: z
    .string()
    .regex(/^[^./\\][^/\\]*$/)
    .nullish(),
  account_id: z.string().nullish(),
});

type AccountState = z.infer<typeof stateSchema> & { path: string };

/**
 * The folders under `.hamster/` that hold the plan: the account that the state file names, or all
 * of them if there is no such file, as in a fresh clone.
 */
export function findAccounts(files: PlanFiles, env: NodeJS.ProcessEnv): string[] {
  const state = readState(files, PLAN_FOLDER);
  const accounts = state?.account_slug ? [state.account_slug] : accountFolders(files);
  const older = (account: string): AccountState | undefined =>
    readState(files, `${PLAN_FOLDER}/${account}`);
  for (const found of state?.account_id ? [state] : accounts.map(older)) {
    if (found) checkAccountId(found, env.HAMSTER_ACCOUNT_ID?.trim());
  }
  return accounts;
}

function accountFolders(files: PlanFiles): string[] {
  const marks = [...SECTIONS, STATE_FILE];
  return files
    .list(PLAN_FOLDER)
    .filter((name) => !NOT_ACCOUNTS.includes(name))
    .filter((name) =>
      files.list(`${PLAN_FOLDER}/${name}`).some((inner) => marks.includes(inner.toLowerCase())),
    );
}

function readState(files: PlanFiles, folder: string): AccountState | undefined {
  const path = `${folder}/${STATE_FILE}`;
  try {
    const content = files.read(path);
    return content && { ...stateSchema.parse(JSON.parse(new TextDecoder().decode(content))), path };
  } catch (error) {
    const cause =
      error instanceof z.ZodError ? 'a field has a wrong value' : explain(error).message;
    throw new HamsterError(`${path} cannot be read: ${cause}.`, {
      hint: 'It should look like {"account_slug": "acme"}. Repair it, or move it away.',
    });
  }
}

function checkAccountId({ account_id: id, path }: AccountState, wanted: string | undefined): void {
  if (!wanted || !id || wanted.toLowerCase() === id.toLowerCase()) return;
  throw new HamsterError(`HAMSTER_ACCOUNT_ID is ${wanted}, but ${path} is for account ${id}.`, {
    hint: 'Unset the variable, or sync the plan of the account that it names.',
  });
}
