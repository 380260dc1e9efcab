/** Definitions and references of a name. */

import escapeStringRegexp from 'escape-string-regexp';
import type { Relation, RunningServer } from './client.ts';
import { linesOf } from './protocol.ts';

export interface SourceLine {
  /** A project path, or an absolute one for the language's own library. */
  path: string;
  /** Counted from 1. */
  line: number;
}

export interface SymbolQuery {
  relation: Relation;
  name: string;
  /** Lines that hold the name. The first that the server knows it on is used. */
  mentions: readonly SourceLine[];
}

export interface SymbolLocations {
  from: SourceLine;
  /** With no text for what lies in a package or a library. */
  lines: (SourceLine & { text: string })[];
}

/** A regular expression, for ripgrep too, that finds `name` as a whole word. */
export function wordPattern(name: string): string {
  return `(^|[^\\w$])${escapeStringRegexp(name)}($|[^\\w$])`;
}

export async function lookUp(
  { client, mirror }: RunningServer,
  { relation, name, mentions }: SymbolQuery,
): Promise<SymbolLocations | undefined> {
  const files = new Map<string, string[]>();
  const textAt = ({ path, line }: SourceLine): string => {
    if (!files.has(path)) files.set(path, linesOf(mirror.read(path) ?? ''));
    return files.get(path)?.[line - 1] ?? '';
  };

  for (const from of mentions) {
    const match = new RegExp(wordPattern(name)).exec(textAt(from));
    if (!match) continue;
    // Its last character, so that `module.name` asks about `name`.
    const character = match.index + (match[1]?.length ?? 0) + name.length - 1;
    const answer = await client.locate(relation, from.path, { line: from.line - 1, character });
    const lines = answer
      .map(({ file, line }) => ({ path: mirror.pathOf(file) ?? file, line: line + 1 }))
      .map((found) => ({ ...found, text: textAt(found) }))
      .sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
    if (lines.length > 0) return { from, lines };
  }
  return undefined;
}
