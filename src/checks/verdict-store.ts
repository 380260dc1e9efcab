import { join } from 'node:path';
import * as z from 'zod';
import type { Draft } from '../draft/draft.ts';
import { replaceFile } from '../platform/durable-file.ts';
import { readOrSetAside } from '../platform/stored-json.ts';
import { candidateOf, type Selection } from './candidate.ts';
import { readProjectState } from './project-state.ts';
import { type CurrentVerdict, type Verdict, verdictSchema } from './verdict.ts';

/**
 * An old verdict holds again if its state returns, as by an undo. This outlasts a round of
 * attempts.
 */
const MOST_KEPT = 16;

const fileSchema = z.object({ format: z.literal(1), verdicts: z.array(verdictSchema) });

function fileOf(draft: Draft): string {
  return join(draft.folder, 'verdicts.json');
}

/** The latest first. */
function readVerdicts(draft: Draft): Verdict[] {
  const loss = 'The draft is whole, and counts as unchecked.';
  return readOrSetAside(fileOf(draft), fileSchema, loss)?.verdicts ?? [];
}

export function saveVerdict(draft: Draft, verdict: Verdict): void {
  const others = readVerdicts(draft).filter(({ draftState }) => draftState !== verdict.draftState);
  const verdicts = [verdictSchema.parse(verdict), ...others].slice(0, MOST_KEPT);
  replaceFile(fileOf(draft), JSON.stringify({ format: 1, verdicts }));
}

/** The verdict on what `selection` would write now; failing that, the latest, as stale. */
export async function findVerdict(
  draft: Draft,
  ownPaths: readonly string[],
  selection?: Selection,
): Promise<CurrentVerdict | undefined> {
  const verdicts = readVerdicts(draft);
  const [latest] = verdicts;
  if (!latest) return undefined;

  const { fingerprint } = candidateOf(draft, selection);
  const found = verdicts.find(({ draftState }) => draftState === fingerprint);
  if (!found) return draft.changes.size > 0 ? { ...latest, stale: 'draft' } : undefined;
  const project = await readProjectState(draft.project, ownPaths);
  return { ...found, stale: found.projectState === project.fingerprint ? undefined : 'project' };
}
