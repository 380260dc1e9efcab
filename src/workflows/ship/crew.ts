/** Who does a ship's thinking. Scheduling, drafts, checks and commits are never theirs. */

import type { Ending, FrontEnd } from '../../agent/events.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { ReviewOutcome, ReviewRequest } from '../code-review/review-changes.ts';

/** A place to work in: one fork, for one parent task or for one pass over a wave. */
export interface Post {
  /** A task's display id, or the like of `wave 2`. */
  name: string;
  /** Whose kind of work it is. A simplification is the reviewer's. */
  role: 'worker' | 'reviewer';
  /** The brief, its spec and the team's methods. It is the same at every post. */
  briefing: string;
  setup: Setup;
  draft: Draft;
  frontEnd: FrontEnd;
}

export interface Assignment {
  kind: 'build' | 'resolve' | 'repair' | 'fix' | 'simplify';
  text: string;
}

export interface Worker {
  /**
   * Settles once all that it wrote is in the draft and nothing of its own still runs there. A
   * failure is an ending, not a rejection. Ship may change the draft between assignments.
   */
  work(assignment: Assignment, signal: AbortSignal): Promise<Ending & { answer: string }>;
  close(): Promise<void>;
}

export interface Crew {
  hire(post: Post): Worker;
  review(request: Omit<ReviewRequest, 'model'>): Promise<ReviewOutcome>;
  /** Once it can take no more work, as at the cost limit: why not. */
  whySpent(): string | undefined;
}
