/**
 * Guesses from their text which files import a changed one. The protocol has no such question, and
 * checking a whole project at each edit is too slow. A wrong guess costs only time.
 */

import { posix } from 'node:path';

const WORD = /[\p{L}\p{N}_$-]+/gu;
const IMPORT =
  /^[ \t]*(?:pub\S* )?(?:import|from|use|mod|#include|export(?= (?:type )?[*{]))\b(?:\\\r?\n|[^\n({]){0,500}(?:[({][^)}]{0,5000}[)}].{0,500})?|\b(?:require|import) ?\(?\s*['"].{0,500}/gm;
/** Files that are imported by their folder's name, and often pass on what its other files export. */
const INDEX = /^(index|__init__|mod|lib)$/;
const UNNAMED_FOLDER = /^(src|lib|source)$/;

/** What is kept of a file's text. */
export interface ImportOutline {
  /** The words in its import statements. */
  imports: Set<string>;
}

export interface ChangedText {
  path: string;
  before: string;
  after: string;
}

export interface Codebase {
  outlines: ReadonlyMap<string, ImportOutline>;
  hasFolderModules: boolean;
  read(path: string): string;
}

export function outlineOf(text: string): ImportOutline {
  return { imports: wordsOf(text.match(IMPORT)?.join('\n') ?? '') };
}

/** The likeliest to be broken come first. */
export function findImporters(changes: readonly ChangedText[], codebase: Codebase): string[] {
  const changed = changes.map(({ path }) => path);
  const touched = changes.flatMap(touchedNames);
  const usesTouched = (path: string): boolean => {
    const words = wordsOf(codebase.read(path));
    return touched.some((name) => words.has(name));
  };

  const direct = importersOf(changed, codebase);
  const reached = new Set(direct);
  // What an index passes on is used by files that never name the changed one.
  for (let level = direct; level.length > 0; ) {
    const passers = level.filter((path) => isIndex(path) || passesOn(codebase.read(path)));
    level = importersOf(passers, codebase).filter((path) => !reached.has(path));
    for (const path of level) reached.add(path);
  }

  const users = [...reached].filter(usesTouched);
  // Under an alias, such as one of tsconfig's `paths`, only the names give an import away.
  const aliased = [...codebase.outlines]
    .filter(([, { imports }]) => touched.some((name) => imports.has(name)))
    .map(([path]) => path);
  return [...new Set([...users, ...direct, ...aliased])].filter((path) => !changed.includes(path));
}

function importersOf(paths: readonly string[], codebase: Codebase): string[] {
  const isFolder = (path: string): boolean => codebase.hasFolderModules || isIndex(path);
  const names = paths.map((path) => (isFolder(path) ? folderNameOf(path) : stemOf(path)));
  const folders = new Set(paths.filter(isFolder).map((path) => posix.dirname(path)));
  return [...codebase.outlines]
    .filter(
      ([path, { imports }]) =>
        folders.has(posix.dirname(path)) ||
        names.some((name) => name.every((word) => imports.has(word))),
    )
    .map(([path]) => path);
}

/** The names that are declared on the changed lines, or around them. */
function touchedNames({ before, after }: ChangedText): string[] {
  const [old, fresh] = [declarationsOf(before), declarationsOf(after)];
  return [...new Set([...old.keys(), ...fresh.keys()])].filter(
    (name) => old.get(name) !== fresh.get(name),
  );
}

const DECLARATION =
  /\b(?:def|class|function\*?|func(?: \([^)]{0,200}\))?|fn|interface|type|enum|struct|trait) ([\p{L}\p{N}_$]+)|^(?:export |pub |declare )*(?:(?:const|let|var|static) )?([\p{L}\p{N}_$]+) ?[:=]/gmu;

/** Each declared name, with the text from there to the next one. */
function declarationsOf(text: string): Map<string, string> {
  const matches = [...text.matchAll(DECLARATION)];
  const declarations = new Map<string, string>();
  for (const [index, match] of matches.entries()) {
    const name = match[1] ?? match[2] ?? '';
    const body = text.slice(match.index, matches[index + 1]?.index).trim();
    declarations.set(name, (declarations.get(name) ?? '') + body);
  }
  return declarations;
}

function passesOn(text: string): boolean {
  return /^(export (type )?(\*|\{[^}]{0,5000}\} from)|pub use |from \S+ import \*)/m.test(text);
}

function isIndex(path: string): boolean {
  return INDEX.test(stemOf(path).join());
}

/** As words: `user.service.ts` gives `user` and `service`. */
function stemOf(path: string): string[] {
  return [...wordsOf(posix.basename(path).replace(/(\.d)?\.[^.]*$/, ''))];
}

/** No words, which every file matches, for a module at the root: its name is not in its path. */
function folderNameOf(path: string): string[] {
  const name = path
    .split('/')
    .slice(0, -1)
    .findLast((folder) => !UNNAMED_FOLDER.test(folder));
  return [...wordsOf(name ?? '')];
}

function wordsOf(text: string): Set<string> {
  return new Set(text.match(WORD));
}
