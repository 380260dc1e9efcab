import type { Project } from '../../draft/project.ts';
import { printableLine } from '../../platform/printable.ts';
import type { Decision } from '../../workflows/code-review/decisions.ts';
import { recordDecision } from '../../workflows/code-review/decisions.ts';
import { RESOLUTION_TEXT } from '../reports/code-review.ts';

export interface Decided {
  id: string;
  place: string;
  resolution: Decision;
}

/** Records the decisions that options name by id. Such a call reviews nothing. */
export async function decideByIds(
  project: Project,
  ids: Record<Decision, readonly string[] | undefined>,
): Promise<Decided[]> {
  const decided: Decided[] = [];
  for (const resolution of Object.keys(ids) as Decision[]) {
    for (const id of ids[resolution] ?? []) {
      decided.push({ id, place: await recordDecision(project, id, resolution), resolution });
    }
  }
  return decided;
}

export function describeDecided(decided: readonly Decided[]): string {
  return decided
    .map(
      ({ id, place, resolution }) =>
        `[${id}] ${printableLine(place)}: ${RESOLUTION_TEXT[resolution]}.`,
    )
    .join('\n');
}
