/** The one callback through which an operation tells the user things and asks its questions. */

export interface Option<T> {
  label: string;
  value: T;
}

/** Lines that are safe to show, and no more of them than `rows`. */
export type Draw = (size: { columns: number; rows: number }) => string[];

/** How an operation talks to the user, in whichever front end it runs. */
export interface Dialogue {
  /** The front end makes the text safe to show. */
  say(text: string): void;
  /** Undefined when the user declines, or when there is nobody to ask. */
  ask(question: string, options?: { secret?: boolean }): Promise<string | undefined>;
  choose<T>(question: string, options: Option<T>[]): Promise<T | undefined>;
  /** Keeps what `draw` gives up to date below all other output, where there is a screen for it. */
  showLive?(draw: Draw | undefined): void;
  /** Aborted when the user interrupts. */
  signal: AbortSignal;
}

/** No comes first, so that a habitual Enter declines. So does having nobody to ask. */
export async function askYesOrNo(dialogue: Dialogue, question: string): Promise<boolean> {
  const options = [
    { label: 'No', value: false },
    { label: 'Yes', value: true },
  ];
  return (await dialogue.choose(question, options)) ?? false;
}

/** For a front end that has nobody to ask: every question is declined at once. */
export function unattendedDialogue(
  say: Dialogue['say'],
  signal: AbortSignal = new AbortController().signal,
): Dialogue {
  const decline = async (): Promise<undefined> => undefined;
  return { say, ask: decline, choose: decline, signal };
}
