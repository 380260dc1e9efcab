import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { HamsterError, unlessMissing } from '../../platform/errors.ts';
import { startProgram } from '../../platform/program.ts';

const NOT_FOUND = 127;
const isWindows = process.platform === 'win32';

/**
 * Opens `content` in the user's editor. Undefined if the editor fails, as after vim's `:cq`. What
 * was saved before it failed stays in a file, which the error names.
 */
export async function editExternally(
  content: Buffer,
  name: string,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  const folder = fs.mkdtempSync(join(tmpdir(), 'hamster-edit-'));
  const file = join(folder, basename(name));
  let isKept = false;
  try {
    fs.writeFileSync(file, content);
    const hasFinished = await withoutInterrupts(() => runEditor(file, signal));
    const saved = unlessMissing(() => fs.readFileSync(file));
    if (hasFinished) return saved;
    if (!saved || saved.equals(content)) return undefined;
    isKept = true;
    throw new HamsterError('The editor failed or was stopped, so your edit was not taken.', {
      hint: `What you saved is in ${file}`,
    });
  } finally {
    if (!isKept) fs.rmSync(folder, { recursive: true, force: true });
  }
}

async function runEditor(file: string, signal: AbortSignal): Promise<boolean> {
  const editor = process.env.VISUAL || process.env.EDITOR || (isWindows ? 'notepad' : 'vi');
  // The setting is a shell line, such as `code --wait`. The file's name must not become part of it.
  const line = isWindows ? `${editor} "%HAMSTER_FILE%"` : `${leadFor(editor)} "$HAMSTER_FILE"`;
  const env = { ...process.env, HAMSTER_FILE: file };
  const { ended } = startProgram(line, [], { shell: true, stdio: 'inherit', env, signal });
  const { status, error } = await ended;
  if (error && !signal.aborted) throw error;
  if (status !== NOT_FOUND) return status === 0;
  throw new HamsterError(`The editor \`${editor}\` was not found.`, {
    hint: 'Set VISUAL or EDITOR to one that is installed.',
  });
}

/**
 * A simple command replaces the shell. Otherwise the shell stays, and must ignore an interrupt that
 * the editor handles.
 */
function leadFor(editor: string): string {
  return /[;&|=(]/.test(editor) ? `trap : INT; ${editor}` : `exec ${editor}`;
}

/** The terminal sends an interrupt to Hamster too, and in Emacs or ed it is an everyday key. */
async function withoutInterrupts<T>(work: () => Promise<T>): Promise<T> {
  const listeners = process.listeners('SIGINT');
  const ignore = (): void => {};
  process.on('SIGINT', ignore);
  for (const listener of listeners) process.off('SIGINT', listener);
  try {
    return await work();
  } finally {
    for (const listener of listeners) process.on('SIGINT', listener);
    process.off('SIGINT', ignore);
  }
}
