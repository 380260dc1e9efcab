/** When the review opens, and what follows from it: comments for the model, or a repair. */

import type { Repairs } from '../../agent/checked-turn.ts';
import type { TurnResult } from '../../agent/events.ts';
import { NO_USAGE } from '../../agent/usage.ts';
import type { Standing } from '../../checks/verdict.ts';
import type { ReplHost } from '../host.ts';
import type { Ui } from '../ui.ts';
import type { Picked } from './rejections.ts';

const NOTHING_SPENT: TurnResult = { reason: 'done', answer: '', steps: 0, usage: NO_USAGE };

/** A turn whose work has not been reviewed. Its repairs share its limits. */
interface UnreviewedTurn {
  draft: string;
  result: TurnResult;
  repairs?: Repairs;
}

export class ReviewScheduler {
  private readonly ui: Ui;
  private readonly host: ReplHost;
  private isOwed = false;
  private work: UnreviewedTurn | undefined;
  /** By draft: what the user had rejected when its review last closed. */
  private readonly picks = new Map<string, Picked | undefined>();

  constructor(ui: Ui, host: ReplHost) {
    this.ui = ui;
    this.host = host;
  }

  /** What the user had rejected when the review of the present draft last closed. */
  get pick(): Picked | undefined {
    return this.picks.get(this.host.session.workspace.draft.id);
  }

  /** Opens the review once all that the user has asked for is done, if anything is pending then. */
  offer(): void {
    const { tasks } = this.ui;
    if (this.isOwed) return;
    this.isOwed = true;
    tasks.add({
      run: async () => {
        this.isOwed = false;
        if (tasks.waiting.length > 0) this.offer();
        else if (this.host.session.workspace.draft.changes.size > 0) await this.open();
        else this.work = undefined;
      },
    });
  }

  /** The same after a turn that changed files, which is checked if it ended well. */
  offerAfter(result: TurnResult, repairs?: Repairs): void {
    this.work = {
      draft: this.host.session.workspace.draft.id,
      result,
      ...(repairs && { repairs }),
    };
    this.offer();
  }

  async open(): Promise<void> {
    const { ui, host } = this;
    const { id } = host.session.workspace.draft;
    const { openReview } = await import('./review.tsx');
    const repairs = await this.takeRepairs();
    const closing = await openReview(ui, host, { pick: this.pick, repairs });
    // Esc at a question before the checks declines them, not the review.
    if (!closing) return this.offer();

    const { next, pick } = closing;
    this.picks.set(id, pick);
    if (next?.kind === 'message') {
      ui.transcript.userMessage(next.text);
      ui.tasks.add({ run: () => host.send(next.text) });
    } else if (next?.kind === 'repair') {
      const isDue = repairs?.areDue(next.verdict);
      ui.tasks.add({ run: () => this.repair(next.verdict, isDue ? repairs : undefined) });
    }
  }

  /** Undefined unless checks are to run by themselves. */
  private async takeRepairs(): Promise<Repairs | undefined> {
    const { work } = this;
    const { draft, setup } = this.host.session.workspace;
    this.work = undefined;
    if (work?.draft !== draft.id || work.result.reason !== 'done') return undefined;
    if (!setup.settings.checks.afterTurns) return undefined;
    return work.repairs ?? this.repairsOf(work.result);
  }

  /** One that the user asks for beyond the turn's own has limits of its own, like a new turn. */
  private async repair(verdict: Standing, ofTurn: Repairs | undefined): Promise<void> {
    const repairs = ofTurn ?? (await this.repairsOf(NOTHING_SPENT));
    this.host.frontEnd.emit({ type: 'verdict', verdict });
    const result = await this.host.inTurn(async (signal) => {
      await repairs.attempt(verdict, signal);
      return repairs.result;
    });
    this.offerAfter(result, repairs);
  }

  private async repairsOf(result: TurnResult): Promise<Repairs> {
    const { Repairs } = await import('../../agent/checked-turn.ts');
    const { session, frontEnd } = this.host;
    return new Repairs({ session, frontEnd }, result);
  }
}
