/** Finds the errors that the draft has, and would not have with some files as they were. */

import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Blobs } from '../draft/blobs.ts';
import type { Entry } from '../draft/entry.ts';
import type { LspClient, RunningServer } from './client.ts';
import { findImporters, type ImportOutline, outlineOf } from './importers.ts';
import type { Overrides } from './mirror.ts';
import type { MirrorItem } from './mirror-scan.ts';
import { type Diagnostic, isError, linesOf, RequestDeclined } from './protocol.ts';
import { languageOf } from './servers/servers.ts';

const FILES_PER_PAUSE = 100;

export interface ErrorComparison {
  errors: CodeError[];
  /** How many likely importers were over the limit. */
  unchecked: number;
}

/** What one run of a server said of some files, while its mirror held `items`. */
interface ErrorSnapshot {
  client: LspClient;
  items: ReadonlyMap<string, MirrorItem>;
  paths: string[];
  errors: CodeError[];
}

export class ErrorComparer {
  private readonly blobs: Blobs;
  private outlines = new Map<string, ImportOutline & { version: string }>();
  private lastSnapshot: ErrorSnapshot | undefined;

  constructor(blobs: Blobs) {
    this.blobs = blobs;
  }

  /** The server is shown the old versions only if the new ones have errors. */
  async compare(
    running: RunningServer,
    before: Overrides,
    maxImporters: number,
  ): Promise<ErrorComparison> {
    const { kind, mirror, client, drafted } = running;
    const changed = [...before.keys()].filter((path) => languageOf(kind, path));
    const unseen = changed.find(
      (path) => drafted.get(path)?.kind === 'file' && !mirror.items.has(path),
    );
    if (unseen)
      throw new RequestDeclined(`${unseen} is too large, secret, or in an installed package.`);

    const read = (path: string): string => mirror.read(path) ?? '';
    const importers = findImporters(
      changed.map((path) => ({ path, before: this.textOf(before.get(path)), after: read(path) })),
      {
        outlines: await this.outline(running),
        hasFolderModules: kind.hasFolderModules ?? false,
        read,
      },
    );
    const unchecked = Math.max(importers.length - maxImporters, 0);
    const paths = [...changed, ...importers.slice(0, maxImporters)];
    const after = await errorsIn(running, paths);
    const previous = this.lastSnapshot;
    this.lastSnapshot = { client, items: new Map(mirror.items), paths, errors: after };
    if (after.length === 0) return { errors: [], unchecked };

    const suspects = [...new Set([...changed, ...after.map(({ path }) => path)])];
    const old = await errorsUnder(running, new Map([...drafted, ...before]), suspects, previous);
    return { errors: newErrors(old, after), unchecked };
  }

  /** Reads the files that have changed since the last time. */
  async outline({
    kind,
    mirror,
    signal,
  }: RunningServer): Promise<ReadonlyMap<string, ImportOutline>> {
    const outlines: typeof this.outlines = new Map();
    let read = 0;
    for (const [path, { version, isDependency }] of mirror.items) {
      if (isDependency || !languageOf(kind, path)) continue;
      const known = this.outlines.get(path);
      const isCurrent = known?.version === version;
      outlines.set(path, isCurrent ? known : { version, ...outlineOf(mirror.read(path) ?? '') });
      if (!isCurrent && ++read % FILES_PER_PAUSE === 0) await yieldToEvents(undefined, { signal });
    }
    this.outlines = outlines;
    return outlines;
  }

  private textOf(entry: Entry | undefined): string {
    return entry?.kind === 'file' ? new TextDecoder().decode(this.blobs.read(entry.hash)) : '';
  }
}

/** In a run of edits, the last snapshot is often of this very state, and spares the server the work. */
async function errorsUnder(
  running: RunningServer,
  overrides: Overrides,
  paths: readonly string[],
  snapshot: ErrorSnapshot | undefined,
): Promise<CodeError[]> {
  const holds =
    snapshot?.client === running.client && areSame(snapshot.items, running.mirror.plan(overrides));
  const known = holds ? snapshot.errors.filter(({ path }) => paths.includes(path)) : [];
  const unknown = paths.filter((path) => !holds || !snapshot.paths.includes(path));
  if (unknown.length === 0) return known;
  await running.show(overrides);
  return [...known, ...(await errorsIn(running, unknown))];
}

function areSame(a: ReadonlyMap<string, MirrorItem>, b: ReadonlyMap<string, MirrorItem>): boolean {
  return a.size === b.size && [...a].every(([path, it]) => b.get(path)?.version === it.version);
}

async function errorsIn(
  { client, mirror }: RunningServer,
  paths: readonly string[],
): Promise<CodeError[]> {
  const found = await client.diagnose(paths);
  return paths
    .flatMap((path) => codeErrorsIn(path, mirror.read(path) ?? '', found.get(path) ?? []))
    .map((error) => ({ ...error, message: mirror.withProjectPaths(error.message) }));
}

export interface CodeError {
  path: string;
  /** Counted from 1. */
  line: number;
  column: number;
  message: string;
  code: string;
  /** The text of the lines before, at and after it, without their indents. */
  around: [string, string, string];
}

/** From the surest sign that two errors are the same one, to the weakest. */
const SIGNS: ((error: CodeError) => unknown[])[] = [
  ({ path, around }) => [path, around],
  ({ path, around }) => [path, around[1]],
  ({ path }) => [path],
  ({ around }) => [around[1]],
];

/** A file's errors, without its warnings and hints. */
export function codeErrorsIn(
  path: string,
  text: string,
  found: readonly Diagnostic[],
): CodeError[] {
  const lines = linesOf(text);
  const at = (line: number): string => lines[line]?.trim() ?? '';
  return found
    .filter(isError)
    .map(
      ({ range: { start }, message, code }): CodeError => ({
        path,
        line: start.line + 1,
        column: start.character + 1,
        message,
        code: String(code ?? ''),
        around: [at(start.line - 1), at(start.line), at(start.line + 1)],
      }),
    )
    .sort((a, b) => a.line - b.line || a.column - b.column);
}

/**
 * Tells the errors that a change made from those that it only moved. Each old error accounts for
 * one new one at most, so a second copy of it is new.
 */
export function newErrors(before: readonly CodeError[], after: readonly CodeError[]): CodeError[] {
  let old = [...before];
  let unmatched = [...after];
  for (const sign of SIGNS) {
    const keyOf = (error: CodeError): string =>
      JSON.stringify([error.code, withoutPositions(error.message), sign(error)]);
    const groups = new Map<string, CodeError[]>();
    for (const error of old) {
      const group = groups.get(keyOf(error)) ?? [];
      groups.set(keyOf(error), group);
      group.push(error);
    }
    unmatched = unmatched.filter((error) => !groups.get(keyOf(error))?.pop());
    old = [...groups.values()].flat();
  }
  return unmatched;
}

/** A message may cite another place, which moves too. */
function withoutPositions(message: string): string {
  return message.replace(/\bline \d+|:\d+:\d+/g, '');
}
