/** What a front end gives to a ship. It is apart from `ship.ts` so that parsing does not load it. */

import type { Effort } from '../config/providers.ts';
import type { Ask } from '../tools/permission/question.ts';
import type { ShipAgents } from '../workflows/ship/agents.ts';
import type { ShipEvent } from '../workflows/ship/events.ts';
import type { UncommittedChoice } from '../workflows/ship/frozen-copy.ts';
import type { Dialogue } from './dialogue.ts';

export const UNCOMMITTED = ['tracked', 'all', 'none'] as const satisfies UncommittedChoice[];

/** What the user asked of `ship` or `resume`, in any front end. */
export interface ShipRequest {
  brief: string;
  resumes: boolean;
  yes?: boolean | undefined;
  uncommitted?: UncommittedChoice | undefined;
  jobs?: number | undefined;
  model?: string | undefined;
  reviewerModel?: string | undefined;
  effort?: Effort | undefined;
  maxSteps?: number | undefined;
  maxCost?: number | undefined;
  checks: boolean;
  allowOldFailures?: boolean | undefined;
  /** Undefined asks. */
  pr?: boolean | undefined;
}

export interface ShipHost {
  dialogue: Dialogue;
  /** For permission questions. */
  ask: Ask;
  /** Whether anybody would see a question. */
  isAttended: boolean;
  /** Set by a front end that has itself said which isolation is in force. */
  hasToldIsolation?: boolean;
  /** Who does the work. By default, the models that the settings name, which need a key. */
  agents?: ShipAgents | undefined;
  /** Gets every event, whatever else is shown. */
  onEvent?: ((event: ShipEvent) => void) | undefined;
  /** With this, events are given as data, and neither the board nor the report is shown. */
  printJson?: ((event: object) => void) | undefined;
}
