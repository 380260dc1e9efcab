/** The briefs that an environment's repos hold. */

import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { allTasks, type Brief, type Plan, whyNotActionable } from '../../briefs/brief.ts';
import { chooseBrief } from '../../briefs/choose-brief.ts';
import { PLAN_FOLDER } from '../../briefs/plan-files.ts';
import { readPlan } from '../../briefs/read-plan.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { listSome } from '../../platform/wording.ts';
import { type BriefSummary, isLive } from '../api.ts';
import type { RepoAt } from '../backend.ts';
import { quote, Refusal } from '../refusal.ts';
import type { DeliveryRecord } from '../store/records.ts';
import { git } from './mirror.ts';

export interface RepoBrief extends Brief {
  repo: string;
  obstacle: string | null;
}

/** Writes a commit's `.hamster/` into `folder`, and reads it there. */
export async function checkOutPlan(
  { mirror, commit }: Pick<RepoAt, 'mirror' | 'commit'>,
  folder: string,
): Promise<Plan> {
  const env = {
    GIT_INDEX_FILE: join(folder, 'plan-index'),
    GIT_WORK_TREE: folder,
    GIT_DIR: mirror,
  };
  const tree = `${commit}:${PLAN_FOLDER}`;
  const hasPlan = (await git(mirror, ['ls-tree', commit, '--', PLAN_FOLDER])).startsWith('040000');
  if (hasPlan) await git(folder, ['read-tree', '-u', `--prefix=${PLAN_FOLDER}/`, tree], { env });
  return readPlan(folder);
}

export async function readBriefs(repos: readonly RepoAt[]): Promise<RepoBrief[]> {
  return (await Promise.all(repos.map(briefsOf))).flat();
}

async function briefsOf(repo: RepoAt): Promise<RepoBrief[]> {
  const folder = fs.mkdtempSync(join(tmpdir(), 'hamster-plan-'));
  const plan = await checkOutPlan(repo, folder).finally(() => removeTree(folder));
  return plan.briefs.map((brief) => ({
    ...brief,
    repo: repo.name,
    obstacle: obstacleTo(brief, plan) ?? null,
  }));
}

export function obstacleTo(brief: Brief, plan: Plan): string | undefined {
  const [problem] = [...plan.problems, ...brief.problems, ...brief.waitsFor];
  return problem ? `${problem.path}: ${problem.message}` : whyNotActionable(brief);
}

/** `deliveries` are those of the environment, the newest first. */
export function summarize(brief: RepoBrief, deliveries: readonly DeliveryRecord[]): BriefSummary {
  const { repo, slug, title, obstacle } = brief;
  const tasks = allTasks(brief);
  const done = tasks.filter(({ status }) => status === 'done').length;
  const own = deliveries.filter((it) => it.brief.repo === repo && it.briefFolder === brief.folder);
  const last = own.find((it) => isLive(it.status)) ?? own.find((it) => it.status === 'shipped');
  const delivery = last && {
    id: last.id,
    status: last.status,
    by: last.by,
    createdAt: last.createdAt,
  };
  return {
    repo,
    slug,
    title,
    tasks: { done, total: tasks.length },
    obstacle,
    delivery: delivery ?? null,
  };
}

/** The one brief that `typed` names, provided that it can be delivered. */
export function pickBrief(briefs: readonly RepoBrief[], typed: string): RepoBrief {
  const namesOf = (some: readonly Brief[]): string =>
    listSome(
      (some as RepoBrief[]).map(({ slug, repo }) => `${slug} (in ${repo})`),
      12,
    );
  const choice = chooseBrief(briefs, typed);
  if (choice.kind === 'none') {
    const known = briefs.length > 0 ? `There are ${namesOf(briefs)}. ` : '';
    const hint = `${known}A brief must be committed under ${PLAN_FOLDER}/ to be delivered.`;
    throw new Refusal('invalid', `No brief matches ${quote(typed)}.`, hint);
  }
  if (choice.kind === 'unsure') {
    const message = `${quote(typed)} does not name just one brief: ${namesOf(choice.candidates)}.`;
    throw new Refusal('invalid', message, 'Give its slug and, if that is not enough, its repo.');
  }
  const brief = choice.brief as RepoBrief;
  if (!brief.obstacle) return brief;
  const message = `The brief ${brief.slug} cannot be delivered: ${brief.obstacle}.`;
  throw new Refusal('conflict', message, 'Change the plan, commit it, and try again.');
}
