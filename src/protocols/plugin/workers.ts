/** The two subagents, made from the prompts that Hamster's own workers get. */

import { REVIEWER_PROMPT } from '../../workflows/code-review/prompts.ts';
import { SIMPLIFY_REQUEST, WORKER_PROMPT } from '../../workflows/ship/prompts.ts';
import { toolRules, WORKERS } from '../mcp/ship/prompts.ts';
import type { Skill } from './skill.ts';

const OPENING = `You are given the id of one assignment in a Hamster ship. First call Hamster's \
take_assignment with it, and read every page. With no id, say so and stop.

${toolRules('ID')}`;

export const workers: readonly Skill[] = [
  {
    name: WORKERS.worker,
    description:
      'Builds, repairs or fixes one task of a Hamster ship, in its own draft. Use only with an ' +
      'assignment id from ship_status.',
    body: `${OPENING}\n\n${WORKER_PROMPT}`,
  },
  {
    name: WORKERS.reviewer,
    description:
      'Reviews or simplifies one wave of a Hamster ship. Use only with an assignment id from ' +
      'ship_status.',
    body: `${OPENING}

## If it is a review

${REVIEWER_PROMPT}

## If it is a simplification

${SIMPLIFY_REQUEST}`,
  },
];
