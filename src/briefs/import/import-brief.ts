/** Turns a task list that another tool keeps into an outline. */

import fs from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import { type ParseError, parse as parseJsonc } from 'jsonc-parser/lib/esm/main.js';
import * as z from 'zod';
import { HamsterError, UsageError, unlessMissing } from '../../platform/errors.ts';
import { formatSize } from '../../platform/wording.ts';
import { checkOutline, type ImportedBrief } from '../write/outline.ts';
import { readChecklist } from './checklist.ts';
import { readTaskMaster } from './task-master.ts';

const MAX_BYTES = 16 * 1024 * 1024;
const TASK_MASTER_FILE = '.taskmaster/tasks/tasks.json';

export interface ImportOptions {
  /** An absolute path. By default, Task Master's file in the project. */
  file?: string | undefined;
  title?: string | undefined;
  tag?: string | undefined;
}

export function readImport(root: string, options: ImportOptions): ImportedBrief {
  const { file = join(root, TASK_MASTER_FILE), title, tag } = options;
  const stats = unlessMissing(() => fs.statSync(file));
  if (!stats?.isFile()) {
    const hint = "Name Task Master's tasks.json, or a Markdown checklist.";
    throw new UsageError(`${file} ${stats ? 'is not a file' : 'does not exist'}.`, hint);
  }
  try {
    if (stats.size > MAX_BYTES) throw new HamsterError(`it is over ${formatSize(MAX_BYTES)}`);
    const { outline, notes } = readEither(file, tag, `${basename(root)} tasks`);
    const titled = { ...outline, title: title ?? outline.title };
    checkOutline(titled);
    return { outline: titled, notes };
  } catch (error) {
    if (!(error instanceof HamsterError)) throw error;
    throw new HamsterError(`${file} was not imported: ${error.message}.`, {
      hint: error.hint ?? 'Fix that file, then try again.',
    });
  }
}

function readEither(file: string, tag: string | undefined, projectTitle: string): ImportedBrief {
  const content = fs.readFileSync(file);
  const { name, ext } = parse(file);
  if (ext.toLowerCase() !== '.json') return readChecklist(content, name);

  const state = unlessMissing(() => fs.readFileSync(join(dirname(file), '..', 'state.json')));
  const isOwn = state && basename(dirname(dirname(file))) === '.taskmaster';
  const stateJson = isOwn ? parseJson(state, 'the state.json above it') : undefined;
  const currentTag = z.object({ currentTag: z.string() }).safeParse(stateJson).data?.currentTag;
  return readTaskMaster(parseJson(content, 'it'), { tag, currentTag }, projectTitle);
}

function parseJson(content: Buffer, subject: string): unknown {
  const text = new TextDecoder().decode(content);
  const errors: ParseError[] = [];
  const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true });
  if (!errors[0]) return value;
  const line = text.slice(0, errors[0].offset).split('\n').length;
  throw new HamsterError(`${subject} is not valid JSON, at line ${line}`);
}
