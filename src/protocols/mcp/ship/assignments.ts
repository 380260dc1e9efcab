import { randomBytes } from 'node:crypto';
import { UsageError } from '../../../platform/errors.ts';
import { headline } from '../../../platform/wording.ts';
import type { Assignment } from '../../../workflows/ship/crew.ts';
import type { Seat } from '../seat.ts';
import { assignmentText, type Exchange, type WorkerName } from './prompts.ts';

export interface Posting {
  kind: Assignment['kind'] | 'review';
  /** What it is about: a task's id, or a wave. */
  name: string;
  worker: WorkerName;
  prompt: string;
  earlier: readonly Exchange[];
  request: string;
  seat: Seat;
}

export interface Handback {
  answer: string;
  gaveUp: boolean;
}

export interface AssignmentRow extends Pick<Posting, 'kind' | 'name' | 'worker'> {
  id: string;
  state: 'open' | 'taken';
  /** Since its worker's last call, so that one that has died shows. */
  idleSeconds?: number;
}

interface Posted extends Posting {
  seenAt?: number;
  end(handback: Handback): void;
}

/** Work that waits for an outside agent. It waits without limit: only that agent's client can tell. */
export class Assignments {
  private readonly posted = new Map<string, Posted>();
  private readonly onPost: () => void;

  constructor(onPost: () => void) {
    this.onPost = onPost;
  }

  /** Settles when it is handed back, or with undefined at an abort. Its id is dead from then on. */
  post(posting: Posting, signal: AbortSignal): Promise<Handback | undefined> {
    // Random, so that a worker left over from an earlier server can never name a later one's fork.
    const id = `${posting.kind}-${randomBytes(3).toString('hex')}`;
    return new Promise((resolve) => {
      const cancel = (): void => end(undefined);
      const end = (handback: Handback | undefined): void => {
        this.posted.delete(id);
        signal.removeEventListener('abort', cancel);
        resolve(handback);
      };
      if (signal.aborted) return cancel();
      signal.addEventListener('abort', cancel);
      this.posted.set(id, { ...posting, end });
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

  /** One that is taken can be taken again, by a worker that stands in for a dead one. */
  take(id: string): string {
    const posted = this.find(id);
    posted.seenAt = Date.now();
    return assignmentText(id, posted);
  }

  seatOf(id: string): Seat {
    const posted = this.find(id);
    if (posted.seenAt === undefined) {
      throw new UsageError(`Assignment ${id} has not been taken.`, 'Call take_assignment first.');
    }
    posted.seenAt = Date.now();
    return posted.seat;
  }

  /** After the calls that its worker has already sent. */
  async finish(id: string, handback: Handback, signal: AbortSignal): Promise<void> {
    await this.find(id).seat.inTurn(signal, async () => this.find(id).end(handback));
  }

  private find(id: string): Posted {
    const posted = this.posted.get(id);
    if (posted) return posted;
    throw new UsageError(
      `There is no assignment "${headline(id)}": it was finished, or its ship was stopped.`,
      'Do no more work on it. ship_status lists the present ones.',
    );
  }
}
