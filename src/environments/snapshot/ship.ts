/** One delivery's work on a snapshot on this disk: boot, ship, and hand back each commit. */

import { connectModel } from '../../agent/connect.ts';
import { maskModel } from '../../agent/masked-model.ts';
import type { Brief } from '../../briefs/brief.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, splitRecords } from '../../platform/git.ts';
import { Queue } from '../../platform/queue.ts';
import { listSome } from '../../platform/wording.ts';
import type { Ask } from '../../tools/permission/question.ts';
import { connectShipAgents } from '../../workflows/ship/agents.ts';
import type { ShipEvent, ShipReport } from '../../workflows/ship/events.ts';
import { beginInNewRepository, withDone } from '../../workflows/ship/prepare.ts';
import { shipBrief } from '../../workflows/ship/ship.ts';
import type { DeliveryRequest, RepoAt } from '../backend.ts';
import { FETCH, git, unlandedRefOf } from '../repos/mirror.ts';
import { obstacleTo } from '../repos/plans.ts';
import { maskOf } from '../variables/masking.ts';
import { type Booted, boot } from './boot.ts';
import type { SnapshotFolders } from './build.ts';

export async function shipFromSnapshot(
  site: SnapshotFolders,
  request: SnapshotDelivery,
  connect: typeof connectModel = connectModel,
): Promise<ShipReport> {
  const { options } = request;
  const booted = await boot(site, request);
  const { setup, frozen, plan, start, isolation } = booted;
  for (const text of isolation.notes) request.emit({ type: 'notice', text, time: Date.now() });
  const brief = findBrief(booted, request);
  const mask = maskOf(request.variables);
  const agents = await connectShipAgents(setup, async (...wanted) =>
    maskModel(await connect(...wanted), () => mask),
  );

  const prepared = await beginInNewRepository(setup.project, brief, start);
  const relay = relayEvents(new CommitCopier(setup.project.root, request, start), request);
  const report = await shipBrief({
    setup,
    plan,
    brief,
    frozen,
    prepared,
    agents,
    resumes: true,
    uncommitted: 'none',
    runsChecks: options.checks,
    allowOldFailures: options.allowOldFailures,
    variables: request.variables,
    takeUnlanded: relay.keep,
    signal: AbortSignal.any([request.signal, relay.failure]),
    ask: answer({ isOpen: options.network || !isolation.isJail }),
    emit: relay.emit,
  }).finally(relay.drain);
  return relay.translate(report);
}

function findBrief({ plan }: Booted, { brief: { folder }, done }: DeliveryRequest): Brief {
  const brief = plan.briefs.find((each) => each.folder === folder);
  const obstacle = brief ? obstacleTo(brief, plan) : 'it is no longer there';
  if (brief && !obstacle) return withDone(brief, new Set(done));
  throw new HamsterError(`The brief in ${folder} cannot be delivered: ${obstacle}.`);
}

/** In a jail, all that is ever asked for is a way out of it. With none, every command is. */
function answer({ isOpen }: { isOpen: boolean }): Ask {
  return async ({ needsPerson }) => {
    if (isOpen && !needsPerson) return { approval: 'once' };
    const way = needsPerson ? '' : ' Delivering with --network would allow it.';
    return { approval: 'no', reason: `a delivery has nobody to ask.${way}` };
  };
}

/** Drafts end with the sandbox, so nothing may point to one. */
function withoutDraft(note: string): string {
  return note.replace(/, and kept in draft \w+/, '');
}

interface EventRelay {
  emit(event: ShipEvent): void;
  keep(task: string, commit: string): Promise<void>;
  /** Aborts if a commit cannot be handed back. `drain` then rejects. */
  failure: AbortSignal;
  drain(): Promise<void>;
  translate(report: ShipReport): ShipReport;
}

/** A commit is announced only once it is in the mirror, so none that was seen can be lost. */
function relayEvents(handBack: CommitCopier, { emit }: DeliveryRequest): EventRelay {
  const queue = new Queue();
  const failure = new AbortController();
  const notes: string[] = [];
  const translate = (report: ShipReport): ShipReport => ({
    ...report,
    tip: handBack.counterpartOf(report.tip),
    commits: report.commits.map((each) => ({ ...each, id: handBack.counterpartOf(each.id) })),
    blocked: report.blocked.map(({ draft: _, ...task }) => task),
    notes: [...report.notes.map(withoutDraft), ...notes],
  });
  const pass = async (event: ShipEvent): Promise<void> => {
    if (event.type === 'report') return emit({ ...event, report: translate(event.report) });
    if (event.type === 'notice') return emit({ ...event, text: withoutDraft(event.text) });
    if (event.type !== 'commit') return emit(event);
    const strays = await handBack.upTo(event.id);
    if (strays.length > 0) notes.push(`In none of the repos, so left out: ${listSome(strays)}.`);
    emit({ ...event, id: handBack.counterpartOf(event.id) });
  };
  return {
    emit: (event) => void queue.add(() => pass(event)).catch((error) => failure.abort(error)),
    keep: (task, commit) => queue.add(() => handBack.keep(task, commit)),
    failure: failure.signal,
    drain: () => queue.add(() => failure.signal.throwIfAborted()),
    translate,
  };
}

// Copies a ship's commits to the mirrors. One that changes several repos becomes a commit in each.

/** With a `task`, the commit holds that task's unlanded work. */
export interface CopiedCommit {
  repo: RepoAt;
  commit: string;
  task?: string | undefined;
}

export interface SnapshotDelivery extends DeliveryRequest {
  /** Where the repos' mirrors are a container's own, this takes each commit on to the real ones. */
  forward?(arrival: CopiedCommit): Promise<void>;
}

/** What stands, in each repo, for one commit of the ship. */
type Tips = ReadonlyMap<RepoAt, string>;

/** Only one call may be under way at a time. */
class CommitCopier {
  private readonly repository: string;
  private readonly request: SnapshotDelivery;
  private readonly tips = new Map<string, Tips>();
  private readonly counterparts = new Map<string, string>();
  private last: string;

  constructor(repository: string, request: SnapshotDelivery, start: string) {
    this.repository = repository;
    this.request = request;
    this.tips.set(start, new Map(request.repos.map((repo) => [repo, repo.commit])));
    this.last = start;
  }

  /** What a commit of the ship is called in a mirror: in the first repo that it changed. */
  counterpartOf(commit: string): string {
    return this.counterparts.get(commit) ?? commit;
  }

  /** Carries all up to `tip`. Returns the paths that lie in no repo, and so were left behind. */
  async upTo(tip: string): Promise<string[]> {
    const listed = await git(this.repository, ['rev-list', '--reverse', `${this.last}..${tip}`]);
    const commits = listed.split('\n').filter(Boolean);
    if (commits.length === 0) return [];
    const strays: string[] = [];
    for (const [place, commit] of commits.entries()) {
      strays.push(...(await this.split(commit, commits[place - 1] ?? this.last)));
    }
    await this.carry(this.last, tip);
    this.last = tip;
    return strays;
  }

  /** Carries a commit that is not on the branch. Its parent is, and has been carried. */
  async keep(task: string, commit: string): Promise<void> {
    const parent = await git(this.repository, ['rev-parse', `${commit}^`]);
    await this.split(commit, parent);
    await this.carry(parent, commit, task);
  }

  private tipsAt(commit: string): Tips {
    return this.tips.get(commit) as Tips;
  }

  private async carry(from: string, to: string, task?: string): Promise<void> {
    const { repository, request } = this;
    const ref = task ? unlandedRefOf(request.id, task) : request.ref;
    for (const [repo, commit] of this.tipsAt(to)) {
      if (commit === this.tipsAt(from).get(repo)) continue;
      await git(repo.mirror, [...FETCH, '--no-tags', repository, `+${commit}:${ref}`]);
      await request.forward?.({ repo, commit, task });
    }
  }

  /** Git keeps no empty folder, so a repo whose last file was deleted is not in the commit. */
  private async treeOf({ name }: RepoAt, commit: string): Promise<string> {
    const listed = await git(this.repository, ['ls-tree', '-d', commit, '--', name]);
    return listed.split(/\s/)[2] ?? git(this.repository, ['mktree']);
  }

  private async split(commit: string, parent: string): Promise<string[]> {
    const { repository, request } = this;
    const tips = new Map(this.tipsAt(parent));
    this.tips.set(commit, tips);
    if (request.repos.length === 1) {
      tips.set(request.repos[0] as RepoAt, commit);
      return [];
    }

    const listing = ['diff-tree', '-z', '--name-only', '--no-commit-id', commit];
    const changed = splitRecords(await askGit(repository, listing));
    const showing = ['show', '--no-patch', '--no-show-signature', '--format=%B', commit];
    const input = `${await git(repository, showing)}\n`;
    const asking = ['config', '--type=bool', '--default=false', 'commit.gpgSign'];
    const signing = (await git(repository, asking)) === 'true' ? ['-S'] : [];
    for (const [repo, tip] of tips) {
      if (!changed.includes(repo.name)) continue;
      const args = ['commit-tree', ...signing, '-p', tip, await this.treeOf(repo, commit)];
      const made = await git(repository, args, { input });
      tips.set(repo, made);
      if (!this.counterparts.has(commit)) this.counterparts.set(commit, made);
    }
    return changed.filter((path) => !request.repos.some(({ name }) => name === path));
  }
}
