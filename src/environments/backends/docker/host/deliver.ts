/** A delivery as Hamster holds it. The guest gets commits and a model, and may move its own refs. */

import { HamsterError } from '../../../../platform/errors.ts';
import { isAncestor, resolveName } from '../../../../platform/git.ts';
import type { Report } from '../../../../workflows/ship/events.ts';
import type { DeliveryRequest } from '../../../backend.ts';
import { git } from '../../../repos/git.ts';
import { unlandedRefOf } from '../../../repos/unlanded.ts';
import type { Link } from '../link/link.ts';
import { ADVANCE, DELIVER, EMIT } from '../link/methods.ts';
import { mirrorNamed, receivePacks, sendPack } from '../link/packs.ts';
import { lendModels } from './models.ts';
import { type Guest, type HostContext, visit } from './visit.ts';

const PACK_BYTES = 1024 ** 3;

export function deliverIn(
  context: HostContext,
  guest: Guest,
  request: DeliveryRequest,
): Promise<Report> {
  const { signal, emit, ...order } = request;
  const { repos, snapshot, brief } = order;
  return visit(context, guest, request, async (link) => {
    for (const repo of repos) {
      const plan = repo.name === brief.repo ? [brief.commit] : [];
      await sendPack(link, repo, [repo.commit, ...plan, `^${snapshot.commits[repo.name]}`]);
    }
    link.serve(EMIT, emit);
    takeCommits(link, request);
    lendModels(link, context, request);
    const report = await link.call(DELIVER, order, signal);
    link.close();
    return report;
  });
}

export function takeCommits(
  link: Link,
  { id, repos, ref }: Pick<DeliveryRequest, 'id' | 'repos' | 'ref'>,
): void {
  // Strict: each object is sound, and all that it names is there.
  receivePacks(link, repos, ['--strict', `--max-input-size=${PACK_BYTES}`]);
  link.serve(ADVANCE, async ({ repo, tip, task }) => {
    const { mirror, commit } = mirrorNamed(repos, repo);
    if (
      !(await resolveName(mirror, `${tip}^{commit}`)) ||
      !(await isAncestor(mirror, commit, tip))
    ) {
      throw new HamsterError(`${tip} does not follow from ${commit} in ${repo}.`);
    }
    await git(mirror, ['update-ref', task ? unlandedRefOf(id, task) : ref, `${tip}^{commit}`]);
  });
}
