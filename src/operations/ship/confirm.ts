/** The one question before a ship. It also settles what becomes of uncommitted work. */

import { describeWaves } from '../../briefs/describe-waves.ts';
import { UsageError } from '../../platform/errors.ts';
import { count, listSome } from '../../platform/wording.ts';
import type { LooseWork, Uncommitted } from '../../workflows/ship/git/loose-work.ts';
import { findLooseWork } from '../../workflows/ship/git/loose-work.ts';
import type { Prospect } from '../../workflows/ship/prepare.ts';
import type { Option } from '../dialogue.ts';
import type { ShipFrontEnd, ShipRequest } from './request.ts';

/** Undefined if the user backs out. */
export async function confirmShip(
  { repository, brief, branchName, waves, vanished }: Prospect,
  request: ShipRequest,
  { dialogue, isAttended }: ShipFrontEnd,
): Promise<Uncommitted | undefined> {
  const loose = await findLooseWork(repository.project);
  const lines = [
    describeWaves(
      brief,
      waves.map(({ tasks }) => tasks),
    ),
    ...(vanished ? [vanished] : []),
    '',
    `Ship will make the branch ${branchName}, and set task statuses in .hamster/.`,
    ...describeLooseWork(loose),
  ];
  dialogue.say(lines.join('\n'));
  if (request.yes) return request.uncommitted ?? 'tracked';
  if (!isAttended) {
    throw new UsageError(
      'There is no terminal to confirm this in.',
      '--yes confirms it, and takes tracked edits as the first commit.',
    );
  }
  const no = { label: 'No', value: undefined };
  const yeses = request.uncommitted
    ? [{ label: 'Yes', value: request.uncommitted }]
    : waysToShip(loose);
  return dialogue.choose<Uncommitted | undefined>('Ship it?', [no, ...yeses]);
}

function describeLooseWork({ edited, untracked }: LooseWork): string[] {
  return [
    ...(edited.length > 0 ? [`Uncommitted edits: ${listSome(edited)}.`] : []),
    ...(untracked.length > 0 ? [`Untracked: ${listSome(untracked)}.`] : []),
  ];
}

function waysToShip({ edited, untracked }: LooseWork): Option<Uncommitted>[] {
  const edits = count(edited.length, 'edited file');
  const files = count(untracked.length, 'untracked file');
  const taking = (what: string, value: Uncommitted): Option<Uncommitted> => ({
    label: `Yes, with my ${what} as the first commit`,
    value,
  });
  const isClean = edited.length + untracked.length === 0;
  const without = {
    label: isClean ? 'Yes' : 'Yes, without my uncommitted work',
    value: 'none' as const,
  };
  if (edited.length === 0) return isClean ? [without] : [without, taking(files, 'all')];
  const both = untracked.length > 0 ? [taking(`${edits} and ${files}`, 'all')] : [];
  return [taking(edits, 'tracked'), ...both, without];
}
