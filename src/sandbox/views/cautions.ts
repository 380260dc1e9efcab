/**
 * The few things that a command can do and no draft can hold. The model is told at once, and the
 * user in the review and at apply.
 */

import type { Draft } from '../../draft/draft.ts';
import type { Operation } from '../../draft/history.ts';
import { folderOf } from '../../draft/paths.ts';
import { listSome } from '../../platform/wording.ts';
import { findIgnored } from '../ignored.ts';
import { statIn } from './confined.ts';
import type { Caution, Layer } from './layer.ts';
import type { Touched, View, ViewContext } from './view.ts';

const WORDS: Record<Caution['reason'], string> = {
  secret: 'Not moved or removed with its folder, being a hidden secret file',
  special: 'Not kept, being a socket or a pipe',
  closed: "Not applied, so that undo can still write there: taking the owner's rights from",
  plain: 'Applied as a plain file, with no hard link or set-id bit',
};

export function describeCautions(cautions: readonly Caution[]): string[] {
  return Object.entries(WORDS).flatMap(([reason, words]) => {
    const paths = cautions.filter((it) => it.reason === reason).map(({ path }) => path);
    return paths.length > 0 ? `${words}: ${listSome(paths)}.` : [];
  });
}

export function currentCautions({ history }: Draft, { cautions }: Layer): Caution[] {
  if (cautions.length === 0) return [];
  const isEnd = ({ kind }: Operation): boolean => !['turn', 'exec', 'edit', 'sync'].includes(kind);
  const end = history.operations.findLast(isEnd)?.number ?? 0;
  return cautions.filter(({ after }) => after >= end);
}

/** Adds to the layer's cautions, and returns the new ones. `changed` have just become pending. */
export async function noteCautions(
  { draft, view, context }: { draft: Draft; view: View; context: ViewContext },
  { folders, special }: Touched,
  changed: readonly string[],
): Promise<Caution[]> {
  const { project, layer, hidden } = context;
  const isRemoved = (folder: string): boolean => folders.has(folder) && !folders.get(folder);
  const isClosed = (mode = 0o700): boolean => (~mode & 0o700) !== 0 && process.platform !== 'win32';
  const isMoreThanPlain = (path: string): boolean => {
    const stats = statIn(view.ownRoot, path);
    return !!stats?.isFile() && (stats.nlink > 1 || (stats.mode & 0o6000) !== 0);
  };
  const closed = [...folders].flatMap(([path, mode]) => (path && isClosed(mode) ? `${path}/` : []));
  const ignored = await findIgnored(project, [...special, ...closed]);
  const found: [Caution['reason'], string[]][] = [
    ['secret', [...hidden.files.keys()].filter((path) => isRemoved(folderOf(path)))],
    ['special', special.filter((path) => !ignored.has(path))],
    ['closed', closed.filter((path) => !ignored.has(path))],
    ['plain', changed.filter(isMoreThanPlain)],
  ];

  const known = currentCautions(draft, layer);
  const told = new Set(known.map(({ reason, path }) => `${reason} ${path}`));
  const after = draft.history.operations.length;
  const fresh = found
    .flatMap(([reason, paths]) => paths.map((path) => ({ reason, path, after })))
    .filter(({ reason, path }) => !told.has(`${reason} ${path}`));
  layer.cautions = [...known, ...fresh];
  return fresh;
}
