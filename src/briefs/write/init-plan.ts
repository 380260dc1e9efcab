/** `hamster init`: sets up `.hamster/`. */

import type { Project } from '../../draft/project.ts';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import {
  filesOnDisk,
  findAccounts,
  findIn,
  NOT_ACCOUNTS,
  PLAN_FOLDER,
  SECTIONS,
  STATE_FILE,
} from '../plan-files.ts';
import { defaultAccount, type NewFiles, slugOf } from './render.ts';
import { addToProject, withPlanLock } from './save.ts';

export interface InitializedPlan {
  account: string;
  /** Empty if nothing was missing. */
  created: string[];
}

/** Makes what is missing of `.hamster/`, and changes nothing that is there. */
export function initPlan(project: Project, name?: string): Promise<InitializedPlan> {
  return withPlanLock(project, async () => {
    const existing = filesOnDisk(project.root);
    const accounts = findAccounts(existing, process.env);
    const account =
      name === undefined
        ? (accounts[0] ?? defaultAccount(project.root))
        : accountOf(name, accounts);

    const files: NewFiles = new Map();
    const state = `${PLAN_FOLDER}/${STATE_FILE}`;
    if (accounts.length === 0 && !project.stat(state)) {
      files.set(state, Buffer.from(`${JSON.stringify({ account_slug: account }, null, 2)}\n`));
    }
    for (const section of SECTIONS) {
      const folder = findIn(existing, `${PLAN_FOLDER}/${account}`, section);
      if (!project.stat(folder)) files.set(`${folder}/.gitkeep`, Buffer.alloc(0));
    }
    if (files.size > 0) await addToProject(project, files, 'init');
    return { account, created: [...files.keys()] };
  });
}

function accountOf(name: string, accounts: string[]): string {
  const slug = accounts.includes(name) ? name : slugOf(name);
  if (slug === '' || NOT_ACCOUNTS.includes(slug)) {
    throw new UsageError(
      `"${headline(name, 40)}" cannot name an account.`,
      "Use your team's name.",
    );
  }
  if (accounts.length === 0 || accounts.includes(slug)) return slug;
  const message = `This project's plan already belongs to ${accounts.join(', ')}.`;
  throw new UsageError(message, 'Leave out --account to keep that.');
}
