export interface Option<T> {
  label: string;
  value: T;
}

/** Lines that are safe to show, and no more of them than `rows`. */
export type Draw = (size: { columns: number; rows: number }) => string[];

/** How a command talks to the user, in whichever front end it runs. */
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
