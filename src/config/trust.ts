import { createHash } from 'node:crypto';
import { basename, resolve, sep } from 'node:path';
import * as z from 'zod';
import { replaceFile } from '../platform/durable-file.ts';
import { HamsterError } from '../platform/errors.ts';
import { readOrSetAside } from '../platform/stored-json.ts';
import type { Folders } from './folders.ts';
import { locateProject, registerProject, TRUSTABLE_FILES, trustFileOf } from './known-projects.ts';
import { readSettingsText } from './settings-file.ts';

const trustSchema = z.object({ format: z.literal(1), file: z.string(), sha256: z.string() });

/**
 * Whether the user has trusted exactly this content in this project. A caller that has read the
 * file passes its `text`, so that what is checked is what it will use.
 */
export function isTrusted(
  folders: Folders,
  file: string,
  text: string | undefined = readSettingsText(file),
): boolean {
  if (text === undefined) return false;
  const loss = `${file} is not trusted until you trust it again.`;
  return readOrSetAside(recordOf(folders, file), trustSchema, loss)?.sha256 === hash(text);
}

/** Trusts a project's file until it changes. `text` is what the user was shown. */
export function trustFile(
  folders: Folders,
  file: string,
  text: string | undefined = readSettingsText(file),
): void {
  if (text === undefined) {
    throw new HamsterError(`${file} does not exist.`, { hint: 'There is nothing to trust.' });
  }
  const record: z.infer<typeof trustSchema> = { format: 1, file, sha256: hash(text) };
  registerProject(folders, placeOf(file).root);
  replaceFile(recordOf(folders, file), JSON.stringify(record));
}

function recordOf(folders: Folders, file: string): string {
  const { root, path } = placeOf(file);
  return trustFileOf(folders.config, locateProject(folders, root).key, path);
}

/** Links are not followed: a project must not borrow trust by linking to another project's file. */
function placeOf(file: string): { root: string; path: string } {
  const whole = resolve(file);
  const path = TRUSTABLE_FILES.find((one) => whole.endsWith(sep + one)) ?? basename(whole);
  return { root: resolve(whole.slice(0, -path.length)), path };
}

function hash(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
