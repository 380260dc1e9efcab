/** The branch as a draft of the frozen project: what forks start from, and where checks run. */

import { refuseCheck } from '../../agent/check-permission.ts';
import type { Obstacle, Standing } from '../../checks/verdict.ts';
import { obstacleOf } from '../../checks/verdict.ts';
import type { Draft } from '../../draft/draft.ts';
import type { FileChange } from '../../draft/entry.ts';
import { ABSENT } from '../../draft/entry.ts';
import { Queue } from '../../platform/queue.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { checkWorkspace } from '../../workspace/checks.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { State } from './layers.ts';
import { setChanges } from './layers.ts';
import { findOwnDraft, makeOwnDraft, workspaceOf } from './own-drafts.ts';
import type { Site } from './run.ts';

export const TRUNK = 'the branch';

export interface CheckPolicy {
  runsChecks: boolean;
  allowOldFailures: boolean;
}

export interface Checked {
  /** Undefined if the project has no checks, or they are turned off. */
  verdict: Standing | undefined;
  /** What forbids a commit. */
  obstacle: Obstacle | undefined;
}

export class Trunk {
  /** What the branch's tip holds. */
  state: State;
  /** The user's files that the branch lacks. Workers see them, and checks do not. */
  readonly untracked: ReadonlySet<string>;
  private readonly site: Site;
  private readonly policy: CheckPolicy;
  private readonly hidden: State;
  /** A yes to a check holds for the run: it comes back at every commit. */
  private readonly allowed = new Set<string>();
  /** The workspace must not be replaced while its output is being copied. */
  private readonly lending = new Queue();
  private workspace: Workspace;
  private trial: Workspace | undefined;

  constructor(site: Site, policy: CheckPolicy, start: { state: State; untracked: string[] }) {
    this.site = site;
    this.policy = policy;
    this.state = start.state;
    this.untracked = new Set(start.untracked);
    this.hidden = hide(site, start.untracked);
    this.workspace = workspaceOf(site, findOwnDraft(site, TRUNK) ?? makeOwnDraft(site, TRUNK));
  }

  get hiddenPaths(): string[] {
    return [...this.hidden.keys()];
  }

  /** Runs the checks on what a checkout of `state` would hold. One caller at a time. */
  async check(state: State, task?: string): Promise<Checked> {
    if (!this.policy.runsChecks) return { verdict: undefined, obstacle: undefined };
    const { setup, reporter, signal } = this.site;
    const workspace = this.trial ?? this.workspace;
    await workspace.sandbox.settle();
    await setChanges(workspace.draft, new Map([...this.hidden, ...state]), 'check');
    const verdict = await checkWorkspace(workspace, {
      seconds: setup.settings.checks.timeout,
      hidden: this.hiddenPaths,
      signal,
      refuse: (line) => this.refuse(workspace, line),
      onStart: (line, isBaseline) =>
        reporter.step(task, `Checking${isBaseline ? ' without the branch' : ''}: ${line}`),
      notify: (text) => reporter.notice(text),
    });
    const obstacle = verdict && obstacleOf(verdict);
    const isAllowed = obstacle === 'old-failures' && this.policy.allowOldFailures;
    return { verdict, obstacle: isAllowed ? undefined : obstacle };
  }

  /** Gives a new draft the ignored output of what has landed, such as installed packages. */
  lendOutput(fork: Draft): Promise<void> {
    return this.lending.add(() => this.workspace.sandbox.shareOutputWith(fork));
  }

  /** Until `endTrial`, checks run with a copy of this fork's ignored output in place of the trunk's. */
  async tryOutputOf(fork: Workspace): Promise<void> {
    await this.endTrial({ keep: false });
    if ((await fork.sandbox.ignoredOutput()).length === 0) return;
    this.trial = workspaceOf(this.site, makeOwnDraft(this.site, 'a trial'));
    await fork.sandbox.shareOutputWith(this.trial.draft);
  }

  async endTrial({ keep }: { keep: boolean }): Promise<void> {
    const { trial } = this;
    if (!trial) return;
    this.trial = undefined;
    await this.lending.add(async () => {
      const spare = keep ? this.workspace : trial;
      if (keep) {
        this.workspace = trial;
        this.site.journal.add({ type: 'fork', owner: TRUNK, draft: trial.draft.id });
      }
      await spare.close();
      removeTree(spare.draft.folder);
    });
  }

  async close(): Promise<void> {
    await this.endTrial({ keep: false });
    await this.workspace.close();
  }

  private async refuse(workspace: Workspace, line: string): Promise<string | undefined> {
    if (this.allowed.has(line)) return undefined;
    const { setup, reporter, signal } = this.site;
    const { ask } = reporter.frontEndFor(undefined);
    const refusal = await refuseCheck({ workspace, mode: setup.settings.mode }, ask, line, signal);
    if (!refusal) this.allowed.add(line);
    return refusal;
  }
}

/** A commit must not pass its checks thanks to a file that it lacks. */
function hide(site: Site, untracked: readonly string[]): State {
  const hidden = new Map<string, FileChange>();
  for (const path of untracked) {
    const base = site.setup.project.tryCapture(path);
    if (base.kind === 'file' || base.kind === 'symlink')
      hidden.set(path, { base, current: ABSENT });
  }
  return hidden;
}
