/** The brief's branch, which is the only thing in the repository that a ship moves. */

import { allTasks, type Brief, splitId } from '../../briefs/brief.ts';
import { parentsOf } from '../../draft/paths.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, isAncestor, resolveName } from '../../platform/git.ts';

/** Short enough that git's lock file for the branch has a legal name, in any alphabet. */
const LONGEST_SLUG = 56;

/**
 * Moving a branch that is checked out would leave its index and files behind, and the next `git
 * commit` would revert all the new work. So in that case the commits are held under another ref,
 * until the user merges them or leaves the branch.
 */
export class ShipBranch {
  readonly name: string;
  tip: string;
  private readonly root: string;
  /** Where the branch itself stands. It is behind `tip` while commits are held. */
  private position: string;

  static async find(root: string, name: string): Promise<ShipBranch | undefined> {
    const position = await resolveName(root, `refs/heads/${name}`);
    const held = await resolveName(root, holdingRefOf(name));
    if (!position) return held ? refuseToOrphan(root, holdingRefOf(name)) : undefined;
    const branch = new ShipBranch(root, name, position);
    if (!held || (await isAncestor(root, held, position))) return branch;
    if (await isAncestor(root, position, held)) return Object.assign(branch, { tip: held });
    throw new HamsterError(`${name} has commits of yours that ship's own do not follow.`, {
      hint: `Run \`git merge ${branch.holdingRef}\` on that branch, then resume.`,
    });
  }

  /** Fails if the branch exists. */
  static async create(root: string, name: string, commit: string): Promise<ShipBranch> {
    const branch = new ShipBranch(root, name, commit);
    if (await resolveName(root, branch.holdingRef))
      await askGit(root, ['update-ref', '-d', branch.holdingRef]);
    await branch.move(commit, '');
    return branch;
  }

  /** Creates the branch in a repository that has no refs yet. HEAD starts at `commit` too. */
  static async createFirst(root: string, name: string, commit: string): Promise<ShipBranch> {
    const input = `create HEAD ${commit}\ncreate refs/heads/${name} ${commit}\n`;
    await askGit(root, ['update-ref', '--stdin'], { input });
    return new ShipBranch(root, name, commit);
  }

  private constructor(root: string, name: string, position: string) {
    this.root = root;
    this.name = name;
    this.position = position;
    this.tip = position;
  }

  get heldAt(): string | undefined {
    return this.position === this.tip ? undefined : this.holdingRef;
  }

  /**
   * Moves the tip to `commit`, which descends from it. It is one step, so that a task's commits
   * land all or none.
   */
  async advance(commit: string): Promise<void> {
    const { root, name, holdingRef } = this;
    const query = ['for-each-ref', '--format=%(objectname) %(worktreepath)', `refs/heads/${name}`];
    const [position = '', ...worktree] = (await askGit(root, query)).toString().trim().split(' ');
    if (position !== this.position && !(position && (await isAncestor(root, position, this.tip)))) {
      throw new HamsterError(`${name} was moved or deleted while it was being shipped.`, {
        hint: '`hamster resume` goes on from where it is now.',
      });
    }

    if (worktree.length > 0) {
      if (commit !== position) await askGit(root, ['update-ref', holdingRef, commit]);
      this.position = position;
    } else {
      await this.move(commit, position);
      if (this.heldAt) await askGit(root, ['update-ref', '-d', holdingRef]);
      this.position = commit;
    }
    this.tip = commit;
  }

  /** After a rebase, git may have pruned `commit` altogether. */
  async contains(commit: string): Promise<boolean> {
    const exists = (await resolveName(this.root, `${commit}^{commit}`)) !== undefined;
    return exists && isAncestor(this.root, commit, this.tip);
  }

  private get holdingRef(): string {
    return holdingRefOf(this.name);
  }

  private async move(to: string, from: string): Promise<void> {
    await askGit(this.root, [
      'update-ref',
      '-m',
      'hamster ship',
      `refs/heads/${this.name}`,
      to,
      from,
    ]);
  }
}

/**
 * Git stores a branch's name as a path, so `feature/x` cannot be made while there is a branch
 * `feature`.
 */
export async function checkRoomFor(root: string, name: string): Promise<void> {
  for (const parent of parentsOf(name)) {
    if (!(await resolveName(root, `refs/heads/${parent}`))) continue;
    throw new HamsterError(`${name} cannot be made while there is a branch named ${parent}.`, {
      hint: `Rename that one with \`git branch -m ${parent} NAME\`.`,
    });
  }
}

function holdingRefOf(name: string): string {
  return `refs/hamster/${name}`;
}

/**
 * A new branch of the same name would take over the holding ref, which may be the only ref to its
 * commits.
 */
async function refuseToOrphan(root: string, holdingRef: string): Promise<undefined> {
  const containing = await askGit(root, ['for-each-ref', '--contains', holdingRef, 'refs/heads']);
  if (containing.length > 0) return undefined;
  throw new HamsterError(
    `Commits of an earlier ship are on no branch, and only in ${holdingRef}.`,
    {
      hint: `\`git branch NAME ${holdingRef}\` keeps them, and \`git update-ref -d ${holdingRef}\` drops them.`,
    },
  );
}

export function branchNameOf(brief: Brief): string {
  const [lowest] = allTasks(brief).toSorted((a, b) => splitId(a.id).number - splitId(b.id).number);
  const words = `${lowest?.id ?? ''}-${[...brief.slug].slice(0, LONGEST_SLUG).join('')}`;
  return `feature/${words
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_]+/gu, '-')
    .replace(/^-|-$/g, '')}`;
}
