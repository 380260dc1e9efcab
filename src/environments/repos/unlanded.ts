/** The work of a delivery's tasks that have not landed: in a mirror, one branch for each. */

import type { UnlandedWork } from '../api.ts';
import { git } from './git.ts';

const folderOf = (delivery: string): string => `unlanded/${delivery}`;

export function unlandedRefOf(delivery: string, task: string): string {
  return `refs/heads/${folderOf(delivery)}/${task}`;
}

/** Those of `landed` are removed: they were kept only in case the delivery died first. */
export async function settleUnlanded(
  { repo, mirror }: Pick<UnlandedWork, 'repo' | 'mirror'>,
  delivery: string,
  landed: ReadonlySet<string>,
): Promise<UnlandedWork[]> {
  const listing = [
    '--format=%(refname:lstrip=4) %(parent) %(objectname)',
    '--sort=version:refname',
  ];
  const listed = await git(mirror, ['for-each-ref', ...listing, unlandedRefOf(delivery, '')]);
  const all = listed
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [task = '', base = '', tip = ''] = line.split(' ');
      return { task, repo, name: `${folderOf(delivery)}/${task}`, base, tip, mirror };
    });
  const spare = all.filter(({ task }) => landed.has(task));
  const input = spare.map(({ name }) => `delete refs/heads/${name}\n`).join('');
  if (input) await git(mirror, ['update-ref', '--stdin'], { input });
  return all.filter((work) => !spare.includes(work));
}
