import { quoteWord } from '../platform/shell-words.ts';

/** In the order in which they run: the quick ones first, so that a budget covers the most. */
export const KINDS = ['types', 'lint', 'test'] as const;
export type CheckKind = (typeof KINDS)[number];

/** One of the project's own commands. */
export interface Check {
  kind: CheckKind;
  /** Where it starts, relative to the project's root. */
  folder: string;
  command: string;
  /** The text that decides what the command does: a script, a recipe or a section of settings. */
  definition: string;
  /** The interpreter, for a check that runs in one. */
  python?: string;
  variables?: Record<string, string>;
  /** Set when the draft has removed or rewritten the project's version of this check. */
  tampering?: 'removed' | 'rewritten';
}

/** The files of a project, with or without a draft's changes. */
export interface ProjectTree {
  /** Undefined for anything but a file. */
  read(path: string): string | undefined;
  /** The names in a folder. */
  list(folder: string): string[];
}

/** The checks that one tool defines in one folder. */
export type Toolchain = (tree: ProjectTree, folder: string) => Check[];

/** The check as one would type it in the project's root. It is also the check's name. */
export function lineOf({ folder, command }: Pick<Check, 'folder' | 'command'>): string {
  return folder === '' ? command : `cd ${quoteWord(folder)} && ${command}`;
}
