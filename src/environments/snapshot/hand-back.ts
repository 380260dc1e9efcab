/** Carries a ship's commits to the mirrors. A composite's are split, one for each repo changed. */

import { askGit, splitRecords } from '../../platform/git.ts';
import type { DeliveryRequest, RepoAt } from '../backend.ts';
import { FETCH, git } from '../repos/git.ts';
import { unlandedRefOf } from '../repos/unlanded.ts';

/** With a `task`, the commit holds that task's unlanded work. */
export interface Arrival {
  repo: RepoAt;
  commit: string;
  task?: string | undefined;
}

export interface Consignment extends DeliveryRequest {
  /** Where the repos' mirrors are a container's own, this takes each commit on to the real ones. */
  forward?(arrival: Arrival): Promise<void>;
}

/** What stands, in each repo, for one commit of the ship. */
type Tips = ReadonlyMap<RepoAt, string>;

/** Its callers take turns. */
export class HandBack {
  private readonly repository: string;
  private readonly request: Consignment;
  private readonly tips = new Map<string, Tips>();
  private readonly counterparts = new Map<string, string>();
  private last: string;

  constructor(repository: string, request: Consignment, start: string) {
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
