import { mask, maskKeys } from '../platform/api-keys.ts';
import { Editor, viewField } from './input/editor.ts';
import type { Frame, Size } from './terminal/screen.ts';
import { type Key, Terminal } from './terminal/terminal.ts';
import { splash } from './transcript/art.ts';

/**
 * Takes the terminal for `work`, which may then load the rest of the REPL at leisure: meanwhile
 * what is typed is shown and kept. Nothing that is imported here loads Ink or the agent.
 */
export async function withTerminal(work: (terminal: Terminal) => Promise<void>): Promise<void> {
  const terminal = new Terminal();
  const { screen } = terminal;
  terminal.take();
  try {
    terminal.preview((keys) => screen.paint(firstFrame(keys, screen.size)));
    await work(terminal);
  } finally {
    terminal.release();
  }
}

function firstFrame(keys: readonly Key[], { columns }: Size): Frame {
  const editor = new Editor();
  for (const key of keys) if (key.name !== 'paste') editor.press(key);
  // The slash commands are not loaded yet, so any command's argument is hidden as if it were a
  // secret.
  const text = editor.text.replace(/(?<=^\/\S+ ).*/, mask);
  const field = viewField({ text: maskKeys(text), caret: editor.caret }, { columns, rows: 1 });
  const above = [...splash(undefined, columns), ''];
  return { lines: [...above, ...field.lines], caret: { x: field.caret?.x ?? 0, y: above.length } };
}
