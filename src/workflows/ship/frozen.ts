/** The user's tree as it was when ship began: one of the project's clones, leased for the run. */

import fs from 'node:fs';
import * as z from 'zod';
import type { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError } from '../../platform/errors.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';
import { Secrets } from '../../sandbox/project-secrets.ts';
import { cloneView } from '../../sandbox/views/clone/view.ts';
import { ViewLayer } from '../../sandbox/views/layer.ts';
import { markerFile } from '../../sandbox/views/view-lock.ts';
import type { View, ViewContext } from '../../sandbox/views/view.ts';
import { headOf } from '../../workspace/commit-repository.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { LooseWork } from './git/loose-work.ts';
import { findLooseWork, findUnwatched } from './git/loose-work.ts';
import type { Reporter } from './reporter.ts';

const markerSchema = z.object({
  format: z.literal(1),
  slot: z.string().optional(),
  head: z.string(),
  edited: z.array(z.string()),
  untracked: z.array(z.string()),
  removed: z.array(z.string()).default([]),
  unwatched: z.array(z.string()).default([]),
});

interface Facts extends LooseWork {
  /** The commit that was checked out. The copy differs from it only at the paths listed here. */
  head: string;
  /** Tracked files whose edits the user keeps from git. A ship uses git's version of them. */
  unwatched: string[];
}

/** A tree that nobody works in, such as a snapshot, need not list these. */
type ByHand = 'removed' | 'unwatched';

export interface Frozen extends Omit<Facts, ByHand>, Partial<Pick<Facts, ByHand>> {
  project: Project;
  /** Lets go of the copy. With `keep`, it stays as it is for a resume, even after a crash. */
  release(options: { keep: boolean }): Promise<void>;
}

export interface FreezeRequest {
  setup: Setup;
  /** The ship's own. */
  folder: string;
  /** Whether a copy that an earlier run kept will do. */
  mayReuse: boolean;
  reporter: Reporter;
  signal: AbortSignal;
}

export async function freeze(request: FreezeRequest): Promise<Frozen> {
  request.reporter.step(undefined, 'Freezing your files');
  const frozen = await leaseCopy(request);
  request.reporter.step(undefined, undefined);
  return frozen;
}

async function leaseCopy({ setup, folder, reporter, ...request }: FreezeRequest): Promise<Frozen> {
  const secrets = new Secrets(setup);
  await secrets.refreshFor('');
  const context: ViewContext = {
    ...setup,
    hidden: secrets.hidden,
    layer: new ViewLayer({ folder }),
    notify: (text) => reporter.notice(text),
    progress: (text) => text && reporter.step(undefined, text),
  };
  // While this file exists, the pool gives the clone to nobody else, and clean-up spares it.
  const marker = markerFile(context.layer.folder);
  const frozenOf = (view: View, facts: Facts): Frozen => ({
    ...facts,
    project: setup.project.frozenAt(view.folder),
    async release({ keep }) {
      if (!keep) {
        fs.rmSync(marker, { force: true });
        await view.putAway();
      }
      await view.release();
    },
  });

  const loss = 'A resume will freeze your files as they are now.';
  const kept = request.mayReuse ? readOrSetAside(marker, markerSchema, loss) : undefined;
  if (kept) {
    const view = await cloneView.reopen(context, { kind: 'clone', slot: kept.slot, since: 0 });
    if (view && (await view.resume())) return frozenOf(view, kept);
    await view?.release();
  }

  fs.rmSync(marker, { force: true });
  const before = await survey(setup.project);
  const view = await cloneView.open(context, { showsProjectPath: true, signal: request.signal });
  try {
    const facts = combine(before, await survey(setup.project));
    replaceFile(marker, JSON.stringify({ format: 1, slot: view.address.slot, ...facts }));
    return frozenOf(view, facts);
  } catch (error) {
    await view.release();
    throw error;
  }
}

type Survey = Omit<Facts, 'head'> & { head: string | undefined };

async function survey(project: Project): Promise<Survey> {
  const [head, loose, unwatched] = await Promise.all([
    headOf(project),
    findLooseWork(project),
    findUnwatched(project),
  ]);
  return { head, ...loose, unwatched };
}

/** The user may have saved while the copy was made, so it holds some of each. */
function combine(before: Survey, after: Survey): Facts {
  if (before.head === undefined || before.head !== after.head) {
    throw new HamsterError('HEAD moved while the project was being copied.', {
      hint: 'Try again.',
    });
  }
  const inEither = (list: Exclude<keyof Facts, 'head'>): string[] => [
    ...new Set([...before[list], ...after[list]]),
  ];
  const edited = new Set(inEither('edited'));
  return {
    head: before.head,
    edited: [...edited],
    untracked: inEither('untracked').filter((path) => !edited.has(path)),
    removed: inEither('removed'),
    unwatched: inEither('unwatched'),
  };
}
