import type { Settings } from '../config/settings.ts';
import type { Model, ToolSchema, Usage } from '../model/model.ts';
import type { Gate } from '../tools/permission/gate.ts';
import type { Tool, ToolContext } from '../tools/tool.ts';
import type { ContextWindow } from './context/window.ts';
import type { Conversation } from './conversation.ts';
import type { AgentEvent } from './events.ts';
import type { RepetitionWatch } from './repetition.ts';

/** Everything that one turn works with. */
export interface Turn {
  model: Model;
  system: string;
  tools: readonly Tool[];
  schemas: readonly ToolSchema[];
  followsPlans: boolean;
  /** Makes the draft the project's current one, as work in it begins. */
  claimDraft(): void;
  conversation: Conversation;
  context: ContextWindow;
  gate: Gate;
  limits: Pick<Settings, 'maxSteps' | 'maxCost'>;
  watch: RepetitionWatch;
  signal: AbortSignal;
  /** What tools work with. Asked for afresh for each call, since the mode can change in mid-turn. */
  toolContext(): Omit<ToolContext, 'onOutput'>;
  /** Takes the messages that the user has typed since the last step. */
  takeSteering(): string[];
  emit(event: AgentEvent): void;
  tally: Tally;
}

/** What a turn has come to so far. */
export interface Tally {
  answer: string;
  steps: number;
  usage: Usage;
  hasUnknownCost?: true;
  cutOffs: number;
}
