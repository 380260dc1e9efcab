/** Works out what a view must hold in place of the project's files. */

import { posix } from 'node:path';
import {
  ABSENT,
  type Base,
  type Changes,
  type Entry,
  fileChangesOf,
  sameEntry,
} from '../../draft/entry.ts';
import { isGitPath, parentsOf } from '../../draft/paths.ts';
import { examplePathsOf } from '../secrets.ts';
import type { ViewContext } from './view.ts';
import { walk } from './walk.ts';

export type Plan = Map<string, { entry: Entry; isRestored?: boolean }>;

/** The plan for a view that is about to open. Whatever it leaves out reads through to the project. */
export function planOpening(context: ViewContext, changes: Changes): Plan {
  const plan = planDraft(context, changes);
  const { layer } = context;
  if (layer.output.size === 0) return plan;

  // Output may have been built from a version that is no longer pending. The project's own file
  // is older than that output, so a build tool would see nothing to do. A fresh copy stands in.
  for (const [path, placed] of layer.placed) {
    if (plan.has(path)) continue;
    const entry = projectEntry(context, path);
    const needsFreshTime = sameEntry(placed.entry, entry) === Boolean(placed.isRestored);
    // Inside the draft's own output, nothing reads through.
    const isNeeded = needsFreshTime || layer.isOutput(posix.dirname(path));
    if (entry.kind === 'file' && isNeeded) plan.set(path, { entry, isRestored: true });
  }
  return plan;
}

/** The plan for a view that jobs keep open. No path can go back to reading through. */
export function planUpdate(context: ViewContext, changes: Changes, stale: string[]): Plan {
  const plan = planDraft(context, changes);
  const { placed } = context.layer;
  for (const path of [...placed.keys(), ...stale]) {
    if (plan.has(path) || isUnderFile(plan, path)) continue;
    const entry = projectEntry(context, path);
    if (entry.kind === 'unknown') continue;
    const before = placed.get(path);
    const isRestored = before && (before.isRestored || !sameEntry(before.entry, entry));
    plan.set(path, isRestored ? { entry, isRestored } : { entry });
  }
  return plan;
}

function planDraft(context: ViewContext, changes: Changes): Plan {
  const plan: Plan = new Map();
  for (const path of context.hidden.files.keys()) {
    if (!context.layer.output.has(path)) plan.set(path, { entry: standIn(context, path) });
  }
  for (const [path, { current }] of fileChangesOf(changes)) plan.set(path, { entry: current });

  const present = [...plan].filter(([, { entry }]) => entry.kind !== 'absent');
  const folders = [...changes.keys()].filter(
    (path) => changes.get(path)?.current.kind === 'folder',
  );
  const displaced = [
    ...present.flatMap(([path]) => filesInTheWay(context, path)),
    ...[...context.layer.output.keys(), ...folders.map((path) => `${path}/.`)].flatMap(
      (path) => context.project.blockingParent(path) ?? [],
    ),
  ];
  for (const path of displaced) {
    const isSettled = plan.has(path) || isGitPath(path) || context.layer.isOutput(path);
    if (!isSettled) plan.set(path, { entry: ABSENT });
  }
  return plan;
}

/**
 * The project's files that cannot be shown beside a file at `path`. Placing them as absent keeps
 * them from being taken for a command's deletions.
 */
function filesInTheWay({ project }: ViewContext, path: string): string[] {
  const parent = project.blockingParent(path);
  if (parent) return [parent];
  const files: string[] = [];
  if (!project.stat(path)?.isDirectory()) return files;
  walk(project.root, path, (inside, item) => {
    if (!item.isDirectory()) files.push(inside);
    return true;
  });
  return files;
}

function isUnderFile(plan: Plan, path: string): boolean {
  return parentsOf(path).some((parent) => (plan.get(parent)?.entry ?? ABSENT).kind !== 'absent');
}

function projectEntry(context: ViewContext, path: string): Base {
  if (context.hidden.files.has(path)) return ABSENT;
  return context.project.tryCapture(path);
}

function standIn({ project, settings, hidden }: ViewContext, path: string): Entry {
  const text = hidden.files.get(path);
  if (text !== undefined) {
    return { kind: 'file', hash: project.blobs.put(Buffer.from(text)), mode: 0o600 };
  }
  if (!settings.secrets.useExamples) return ABSENT;
  const example = examplePathsOf(path).find((candidate) => project.stat(candidate)?.isFile());
  return example ? project.capture(example) : ABSENT;
}
