/** Decides what one QA run will run. */

import { candidateOf } from '../../checks/candidate.ts';
import type { Check, Tree } from '../../checks/check.ts';
import { discoverChecks } from '../../checks/discover.ts';
import { treeOf } from '../../checks/tree.ts';
import { parentsOf } from '../../draft/paths.ts';
import { findPackageRoots } from '../../sandbox/package-roots.ts';
import { listFiles } from '../../tools/search/list-files.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { ImportGraph, isTestFile } from './dependents.ts';
import type { QaMode } from './modes.ts';
import type { Scope } from './scope.ts';
import { findScope } from './scope.ts';
import { smokeScriptOf, testsFor, withCoverage, withTests } from './variants.ts';

export interface Step {
  /** The project's own command. */
  plain: Check;
  /** The one to run: the same, or a variant of it. */
  check: Check;
  /** The test files that it was narrowed to. */
  tests?: string[];
}

export interface QaPlan {
  steps: Step[];
  scope: Scope | undefined;
  /** All that the draft shows, less what is ignored. */
  files: ReadonlySet<string>;
}

export async function planQa(
  workspace: Workspace,
  mode: QaMode,
  changed: readonly string[],
  signal: AbortSignal,
): Promise<QaPlan> {
  const { draft, sandbox, setup } = workspace;
  const paths = await listFiles(workspace, { signal });
  const files = new Set(paths);
  const after = treeOf(draft.project, candidateOf(draft).changes, await sandbox.ignoredOutput());
  const scope =
    mode === 'full' || mode === 'quick'
      ? undefined
      : findScope(changed, files, new ImportGraph(paths, after));

  const coversAll = mode === 'full' || (mode !== 'quick' && !scope);
  const reached = coversAll ? await filesOfPackages(workspace, paths) : (scope?.dependents ?? []);
  const checks = discoverChecks({
    before: treeOf(draft.project, new Map()),
    after,
    changed: [...changed, ...reached],
    startFolder: setup.startFolder,
    commands: setup.settings.checks.commands,
  });

  const stepOf = (plain: Check): Step => {
    if (plain.kind !== 'test') return { plain, check: plain };
    if (mode === 'full') return { plain, check: withCoverage(plain) ?? plain };
    return mode === 'quick' ? smokeStep(plain, paths, after) : narrowed(plain, scope?.tests ?? []);
  };
  return { steps: checks.map(stepOf), scope, files };
}

function narrowed(plain: Check, candidates: readonly string[]): Step {
  const tests = testsFor(plain, candidates);
  return tests.length > 0
    ? { plain, check: withTests(plain, tests), tests }
    : { plain, check: plain };
}

function smokeStep(plain: Check, paths: readonly string[], tree: Tree): Step {
  const check = smokeScriptOf(plain, tree);
  if (check) return { plain, check };
  return narrowed(
    plain,
    paths.filter((path) => /smoke/i.test(path) && isTestFile(path)),
  );
}

/** The root, its folders and a workspace's members. A deeper manifest is mostly a test's fixture. */
async function filesOfPackages({ setup }: Workspace, paths: readonly string[]): Promise<string[]> {
  const roots = new Set(await findPackageRoots(setup.project.root, setup.startFolder));
  return paths.filter((path) => {
    const parents = parentsOf(path);
    return parents.length <= 1 || roots.has(parents.at(-1) ?? '');
  });
}
