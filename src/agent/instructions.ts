/** The project's own rules for agents, from `AGENTS.md` and `CLAUDE.md`. */

import type { Draft } from '../draft/draft.ts';
import { childPath, foldCase } from '../draft/paths.ts';
import { listFolder } from '../draft/tree.ts';
import { HamsterError } from '../platform/errors.ts';
import { locate } from '../tools/locate.ts';
import type { Workspace } from '../workspace/workspace.ts';

const FILE_NAMES = ['claude.md', 'agents.md'];
const MAX_CHARACTERS = 32_000;

/** The instructions that `folder` itself holds, ready for the model; empty if it has none. */
export function instructionsOf(workspace: Workspace, folder: string): string {
  const names = listFolder(workspace.draft, folder).map(({ name }) => name);
  const paths = FILE_NAMES.flatMap((wanted) => names.filter((name) => foldCase(name) === wanted));
  // One of the two is often a link to the other, a copy of it, or a line that imports it.
  const byText = new Map(
    paths.map((name) => childPath(folder, name)).map((path) => [readText(workspace, path), path]),
  );
  const scope = folder === '' ? 'this project' : `files under ${folder}/, over any given before`;
  return [...byText]
    .filter(([text]) => text !== '' && text !== '@AGENTS.md')
    .map(([text, path]) => `Instructions for ${scope}, from ${path}:\n${text}`)
    .join('\n\n');
}

function readText(workspace: Workspace, path: string): string {
  try {
    const { path: real, needs } = locate(workspace, path);
    return needs.length > 0 ? '' : decode(workspace.draft, real);
  } catch (error) {
    // A link that leads out of the project gives no instructions.
    if (error instanceof HamsterError) return '';
    throw error;
  }
}

function decode(draft: Draft, path: string): string {
  const entry = draft.entry(path);
  if (entry.kind !== 'file') return '';
  const content = draft.project.blobs.read(entry.hash);
  const text = new TextDecoder().decode(content).replaceAll('\r\n', '\n').trim();
  if (text.length <= MAX_CHARACTERS) return text;
  return `${text.slice(0, MAX_CHARACTERS)}\n[Cut here. Read ${path} for the rest.]`;
}
