/** A ship's work that outside agents do, and the instructions that they get with it. */

import { randomBytes } from 'node:crypto';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import type { WorkerAssignment } from '../../workflows/ship/agents.ts';
import type { ServedDraft } from './served-draft.ts';

export interface NewAssignment {
  kind: WorkerAssignment['kind'] | 'review';
  /** What it is about: a task's id, or a wave. */
  name: string;
  worker: WorkerName;
  prompt: string;
  earlier: readonly Exchange[];
  request: string;
  servedDraft: ServedDraft;
}

export interface AssignmentResult {
  answer: string;
  gaveUp: boolean;
}

export interface AssignmentRow extends Pick<NewAssignment, 'kind' | 'name' | 'worker'> {
  id: string;
  state: 'open' | 'taken';
  /**
   * The time since its worker's last call, so that the client can notice a worker that has died.
   */
  idleSeconds?: number;
}

interface PostedAssignment extends NewAssignment {
  seenAt?: number;
  end(result: AssignmentResult): void;
}

/**
 * Assignments have no time limit, since only the client can tell whether its worker is still alive.
 */
export class Assignments {
  private readonly posted = new Map<string, PostedAssignment>();
  private readonly onPost: () => void;

  constructor(onPost: () => void) {
    this.onPost = onPost;
  }

  /**
   * Settles when the assignment is finished, or with undefined at an abort. Its id is then invalid.
   */
  post(assignment: NewAssignment, signal: AbortSignal): Promise<AssignmentResult | undefined> {
    // Random, so that a worker left over from an earlier server can never name a later one's fork.
    const id = `${assignment.kind}-${randomBytes(3).toString('hex')}`;
    return new Promise((resolve) => {
      const cancel = (): void => end(undefined);
      const end = (result: AssignmentResult | undefined): void => {
        this.posted.delete(id);
        signal.removeEventListener('abort', cancel);
        resolve(result);
      };
      if (signal.aborted) return cancel();
      signal.addEventListener('abort', cancel);
      this.posted.set(id, { ...assignment, end });
      this.onPost();
    });
  }

  list(): AssignmentRow[] {
    return [...this.posted].map(([id, { kind, name, worker, seenAt }]) => {
      const row = { id, kind, name, worker };
      if (seenAt === undefined) return { ...row, state: 'open' };
      return { ...row, state: 'taken', idleSeconds: Math.round((Date.now() - seenAt) / 1000) };
    });
  }

  /** An assignment can be taken again, by a worker that replaces one that died. */
  take(id: string): string {
    const posted = this.find(id);
    posted.seenAt = Date.now();
    return assignmentText(id, posted);
  }

  draftOf(id: string): ServedDraft {
    const posted = this.find(id);
    if (posted.seenAt === undefined) {
      throw new UsageError(`Assignment ${id} has not been taken.`, 'Call take_assignment first.');
    }
    posted.seenAt = Date.now();
    return posted.servedDraft;
  }

  /** Takes effect after the calls that its worker has already sent. */
  async finish(id: string, result: AssignmentResult, signal: AbortSignal): Promise<void> {
    await this.find(id).servedDraft.inOrder(signal, async () => this.find(id).end(result));
  }

  private find(id: string): PostedAssignment {
    const posted = this.posted.get(id);
    if (posted) return posted;
    throw new UsageError(
      `There is no assignment "${headline(id)}": it was finished, or its ship was stopped.`,
      'Do no more work on it. ship_status lists the present ones.',
    );
  }
}

export const WORKERS = { worker: 'task-executor', reviewer: 'wave-reviewer' } as const;

export type WorkerName = (typeof WORKERS)[keyof typeof WORKERS];

/** An earlier request about the same task, and its answer, which another agent may have given. */
export interface Exchange {
  request: string;
  answer: string;
}

export function toolRules(id: string): string {
  return `Your copy of the project exists only inside Hamster. Work in it with Hamster's tools alone \
(search_codebase, read_file, edit_file_patch, write_file, run_sandbox_command), and give \
assignment="${id}" in every call. Your own file and shell tools would act on the user's real files: \
do not use them. When you are done, call finish_assignment with your last message as its answer. \
Nothing lands until you do.`;
}

function assignmentText(
  id: string,
  { prompt, earlier, request }: { prompt: string; earlier: readonly Exchange[]; request: string },
): string {
  const past = earlier.map(
    ({ request, answer }) =>
      `<earlier-request>\n${request}\n</earlier-request>\n<its-answer>\n${answer}\n</its-answer>`,
  );
  return [toolRules(id), prompt, ...past, `<request>\n${request}\n</request>`].join('\n\n');
}
