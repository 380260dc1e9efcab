/** The reasons why a check that ran may say nothing of the project after apply. */

import type { Blobs } from '../draft/blobs.ts';
import { diffEntries } from '../draft/diff/file-diff.ts';
import { type Changes, fileChangesOf } from '../draft/entry.ts';
import { listSome } from '../platform/wording.ts';
import { describeIgnoredFiles, listIgnoredFiles } from '../sandbox/views/held-back.ts';
import type { Candidate } from './candidate.ts';
import { type Check, lineOf } from './check.ts';
import { findClosedDoor } from './closed-doors.ts';
import { compareFailures } from './failures.ts';
import { findInstalled, findInstalledInHome, Packages } from './installed.ts';
import { findInstalls } from './installs.ts';
import type { Run } from './run-check.ts';
import type { Site } from './site.ts';
import { treeOf } from './tree.ts';
import { findUnmetNeeds } from './unmet-needs.ts';
import type { CheckResult } from './verdict.ts';
import { findNewPlaces, findWeakenedTests, isBesideCode, mayHoldTests } from './weakened-tests.ts';

export interface Presumed {
  /** The installs that the checks are about to rest on. */
  installs: string[];
  /** Why they may prove nothing even so. */
  doubt: string | undefined;
  /** What the checks must be given. */
  variables: Record<string, string>;
}

export function findPresumed(
  { draft, sandbox }: Site,
  { changes }: Candidate,
  manifests: readonly string[],
): Presumed {
  const question = {
    tree: treeOf(draft.project, changes),
    changed: [...changes.keys()],
    manifests,
  };
  const output = sandbox.readOutput();
  const inHome = findInstalledInHome(draft.project);
  // All drafts share that folder, so checks see its packages only if this one's manifests name them.
  const hidesHome = findInstalls({ ...question, installed: inHome }).some(
    (it) => it.unnamed.length > 0,
  );
  const installed = [...findInstalled(draft.project, output), ...(hidesHome ? [] : inHome)];
  const presumed = findInstalls({ ...question, installed }).filter(({ isPresumed }) => isPresumed);
  const unnamed = presumed.flatMap((install) => install.unnamed);
  const edited = installed.flatMap((it) => it.edited);
  const unmet = findUnmetNeeds({
    changed: question.changed,
    manifests,
    before: treeOf(draft.project, new Map()),
    after: question.tree,
    packages: new Packages(draft.project, output),
  });
  const doubts = [
    unmet.length > 0 &&
      `It ran with ${listSome(unmet)}, which the draft's manifests no longer ask for. Run the install in the draft, then check again.`,
    unnamed.length > 0 &&
      `It ran with ${listSome(unnamed)}, which the draft installed and no manifest names.`,
    edited.length > 0 &&
      `It ran with changes to installed packages, which apply does not bring: ${listSome(edited, 3)}.`,
  ];
  return {
    installs: presumed.map(lineOf),
    doubt: doubts.filter(Boolean).join(' ') || undefined,
    variables: hidesHome ? { PYTHONNOUSERSITE: '1' } : {},
  };
}

/** A failure may come from what the check was not given, and then says little of the draft. */
export async function withCause(site: Site, result: CheckResult, run: Run): Promise<CheckResult> {
  if (result.status !== 'failed' || run.status !== 'failed') return result;
  const door = !result.isNew && (await findClosedDoor(site, run.text ?? run.output));
  if (door) {
    return asUnverified(result, `It fails without the draft too, but perhaps only here. ${door}`);
  }
  const unseen = listIgnoredFiles(site.sandbox.readOutput().layer);
  if (unseen.length === 0) return result;
  return { ...result, output: `${result.output}\n[${describeIgnoredFiles(unseen)}]` };
}

/** Checks that pass with fewer tests count only if the project's own versions of those pass too. */
export async function doubtWeakenedTests(
  site: Site,
  request: { hidden?: readonly string[] | undefined; notify(text: string): void },
  candidate: Candidate,
  results: Map<Check, CheckResult>,
  runWith: (changes: Changes, checks: Check[]) => Promise<Map<Check, Run>>,
): Promise<void> {
  const tests = [...results].filter(([{ kind }, result]) => kind === 'test' && wouldPass(result));
  if (tests.length === 0) return;
  const { blobs } = site.draft.project;
  const diffs = [...fileChangesOf(candidate.changes)].flatMap(([path, { base, current }]) => {
    const isJudged =
      mayHoldTests(path) && base.kind !== 'unknown' && !request.hidden?.includes(path);
    return isJudged ? diffEntries(blobs, path, base, current) : [];
  });
  const checks = tests.map(([check]) => check);
  const isAsBefore = (check: Check, run: Run | undefined): boolean => {
    const result = results.get(check);
    if (run?.status !== 'failed' || result?.status !== 'failed')
      return !run || run.status === 'passed';
    return !compareFailures(run, { code: result.code, text: result.output }).isNew;
  };

  // Only the runner knows where it looks. Tests in a new place are run if breaking them shows.
  const unrun = new Set<string>();
  for (const paths of findNewPlaces(diffs)) {
    request.notify(`Tests have moved to ${listSome(paths)}. Checking that they are run there.`);
    const runs = await runWith(withBroken(blobs, candidate.changes, paths), checks);
    const isNoticed = [...runs].some(
      ([check, run]) => run.status === 'failed' && !isAsBefore(check, run),
    );
    if (!isNoticed) for (const path of paths) unrun.add(path);
  }
  const weakened = [...findWeakenedTests(diffs.filter(({ path }) => !unrun.has(path))).keys()];
  if (weakened.length === 0) return;

  const problem = `The draft deletes or skips tests in ${listSome(weakened)}`;
  // To take back such a file would be to take back the code that is to be tested.
  if (weakened.some(isBesideCode)) {
    return doubtAll(results, ({ kind }) => (kind === 'test' ? `${problem}.` : undefined));
  }
  request.notify(`${problem}, so the project's own versions are run against it.`);
  const changes = new Map([...candidate.changes].filter(([path]) => !weakened.includes(path)));
  const runs = await runWith(changes, checks);
  const reason = `${problem}, and the project's own versions do not pass against it.`;
  doubtAll(results, (check) => (isAsBefore(check, runs.get(check)) ? undefined : reason));
}

/** Ends each of `paths` with a line that fails when it is loaded or compiled. */
function withBroken(blobs: Blobs, changes: Changes, paths: readonly string[]): Changes {
  const broken = new Map(changes);
  for (const [path, change] of changes) {
    if (!paths.includes(path) || change.current.kind !== 'file') continue;
    const script = path.endsWith('.py') ? 'raise RuntimeError' : 'exit 1';
    const line = /\.[cm]?[jt]sx?$/.test(path) ? 'throw new Error();' : script;
    const content = Buffer.concat([blobs.read(change.current.hash), Buffer.from(`\n${line}\n`)]);
    broken.set(path, { ...change, current: { ...change.current, hash: blobs.put(content) } });
  }
  return broken;
}

/** Whether it would let an apply through, if only with `--allow-old-failures`. */
function wouldPass(result: CheckResult): boolean {
  return result.status === 'passed' || (result.status === 'failed' && !result.isNew);
}

export function doubtAll(
  results: Map<Check, CheckResult>,
  findReason: (check: Check, result: CheckResult) => string | undefined,
): void {
  for (const [check, result] of results) {
    const reason = wouldPass(result) && findReason(check, result);
    if (reason) results.set(check, asUnverified(result, reason));
  }
}

function asUnverified({ check, seconds }: CheckResult, reason: string): CheckResult {
  return { check, seconds, status: 'unverified', reason };
}
