/** Gathers the checks for a draft: those of the packages that it changes, and of those that need them. */

import { childPath } from '../draft/paths.ts';
import { findIgnored } from '../sandbox/ignored.ts';
import { findPoetryVenv } from '../sandbox/poetry.ts';
import { listIgnoredFiles } from '../sandbox/views/held-back.ts';
import { listOutput } from '../sandbox/views/output-transfer.ts';
import { candidateOf, type Selection } from './candidate.ts';
import type { Check, Tree } from './check.ts';
import { findDependents, listManifests, touchesPackage } from './dependents.ts';
import { discoverChecks } from './discover.ts';
import type { Site } from './site.ts';
import { buildCheck, entryPointsOf } from './toolchains/node.ts';
import { inVenv } from './toolchains/python.ts';
import { treeOf } from './tree.ts';

/** Where a package's own build commonly goes, with the package's folder. */
const BUILD_FOLDER = /^((?:.*\/)?)(?:dist|build|lib|out|esm|cjs)\/$/;

export async function findChecks(
  site: Site,
  selection: Selection | undefined,
): Promise<{ checks: Check[]; manifests: string[] }> {
  const { draft, sandbox, settings, startFolder } = site;
  const { changes, conflicts } = candidateOf(draft, selection);
  const { commands } = settings.checks;
  const before = treeOf(draft.project, new Map());
  const { layer } = sandbox.readOutput();
  const ignoredFiles = listIgnoredFiles(layer);
  const output = listOutput(layer).filter((top) => !ignoredFiles.includes(top));
  const after = treeOf(draft.project, changes, output);
  const changed = [...changes.keys(), ...conflicts.map(({ path }) => path)];
  // Listing the manifests takes a walk through the whole project.
  const hasWork = (): boolean =>
    discoverChecks({ before, after, changed, startFolder, commands }).length > 0;
  if (!touchesPackage([before, after], changed) && !hasWork()) return { checks: [], manifests: [] };
  const manifests = await listManifests(draft.project, changed);
  if (commands)
    return { checks: discoverChecks({ before, after, changed, startFolder, commands }), manifests };

  const { folders, needed } = findDependents([before, after], manifests, changed);
  const reached = [...changed, ...folders.map((folder) => childPath(folder, 'manifest'))];
  const checks = discoverChecks({ before, after, changed: reached, startFolder, commands });
  const builds =
    checks.length > 0 ? await findBuilds(site, after, needed, { checks, ignoredFiles }) : [];
  const inItsVenv = (check: Check): Check =>
    check.python
      ? inVenv(check, findPoetryVenv(draft.project.original.fileOf(check.folder)))
      : check;
  return { checks: [...builds, ...checks.map(inItsVenv)], manifests };
}

/**
 * A package that others import through its build output has to be built first, or they would be
 * checked against the project's old build. So has one that a command built, since checks do not see that.
 */
async function findBuilds(
  { draft }: Site,
  tree: Tree,
  needed: readonly string[],
  { checks, ignoredFiles }: { checks: readonly Check[]; ignoredFiles: readonly string[] },
): Promise<Check[]> {
  const entryPoints = needed.flatMap((folder) => entryPointsOf(tree, folder));
  const ignored = await findIgnored(draft.project, entryPoints);
  const isBuilt = (path: string): boolean => ignored.has(path) || tree.read(path) === undefined;
  const imported = needed.filter((folder) =>
    entryPointsOf(tree, folder).some((path) => !path.includes('*') && isBuilt(path)),
  );
  const built = ignoredFiles.flatMap(
    (top) => BUILD_FOLDER.exec(top)?.[1]?.replace(/\/$/, '') ?? [],
  );
  const isChecked = (folder: string): boolean => checks.some((check) => check.folder === folder);
  const isBuiltByCheck = (folder: string): boolean =>
    checks.some(
      (check) =>
        check.folder === folder && /\brun build\b|(yarn|pnpm) build\b/.test(check.definition),
    );
  const folders = new Set([
    ...imported,
    ...built.filter((it) => isChecked(it) && !isBuiltByCheck(it)),
  ]);
  return [...folders].flatMap((folder) => buildCheck(tree, folder) ?? []);
}
