import { removeTree } from '../../platform/remove-tree.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Assignment, Post, Worker } from './crew.ts';
import type { State, Work } from './layers.ts';
import { setChanges, withWork, workBetween } from './layers.ts';
import { findOwnDraft, makeOwnDraft, workspaceOf } from './own-drafts.ts';
import type { Run } from './run.ts';
import { Blocked } from './run.ts';

export interface Purpose extends Pick<Post, 'name' | 'role'> {
  /** The row of the board that it reports to. */
  task?: string;
  /** Opens the worker's first assignment, whichever that is. */
  introduction: string;
}

/** A commit of the branch, and what it holds. */
export interface Footing {
  commit: string;
  state: State;
}

export function tipOf({ branch, trunk }: Run): Footing {
  return { commit: branch.tip, state: trunk.state };
}

/** A draft of the frozen project, and the worker whose it is. */
export class Fork {
  readonly purpose: Purpose;
  readonly workspace: Workspace;
  private readonly run: Run;
  private footing: Footing;
  private worker: Worker | undefined;

  static async open(run: Run, purpose: Purpose): Promise<Fork> {
    const earlier = findOwnDraft(run, purpose.name);
    const workspace = workspaceOf(run, earlier ?? makeOwnDraft(run, purpose.name));
    // What a killed run's command wrote must come in now, and not on top of the next state.
    if (earlier) await workspace.sandbox.settle();
    else await run.trunk.lendOutput(workspace.draft);
    return new Fork(run, purpose, workspace);
  }

  private constructor(run: Run, purpose: Purpose, workspace: Workspace) {
    this.run = run;
    this.purpose = purpose;
    this.workspace = workspace;
    this.footing = { commit: run.branch.tip, state: new Map() };
  }

  /** The commit that it was last put on. */
  get parent(): string {
    return this.footing.commit;
  }

  /** What it holds beyond that. */
  get work(): Work {
    return workBetween(this.run.setup.project, this.footing.state, this.workspace.draft.changes);
  }

  async putOn(footing: Footing, work: Work = new Map()): Promise<void> {
    const changes = withWork(this.run.setup.project, footing.state, work);
    await setChanges(this.workspace.draft, changes, 'merge');
    this.footing = footing;
  }

  /** Returns the worker's last message. Any end but a normal one blocks the work. */
  async assign({ kind, text }: Assignment): Promise<string> {
    const { crew, setup, briefing, reporter, signal } = this.run;
    const { name, role, task, introduction } = this.purpose;
    signal.throwIfAborted();
    const whole = this.worker ? text : `${introduction}\n\n${text}`;
    const place = { setup, draft: this.workspace.draft, frontEnd: reporter.frontEndFor(task) };
    this.worker ??= crew.hire({ name, role, briefing, ...place });

    const ending = await this.worker.work({ kind, text: whole }, signal);
    signal.throwIfAborted();
    if (ending.reason === 'done') return ending.answer;
    throw new Blocked('message' in ending ? ending.message : 'Its worker stopped early.');
  }

  async close({ keep }: { keep: boolean }): Promise<void> {
    await this.worker?.close();
    await this.workspace.close();
    if (!keep) removeTree(this.workspace.draft.folder);
  }
}
