import { EventEmitter, once } from 'node:events';
import { describeError, UsageError } from '../../../platform/errors.ts';
import { EMPTY_BOARD } from '../../../workflows/ship/board.ts';
import type { Visit } from '../visit.ts';
import { Assignments } from './assignments.ts';
import type { ShipWish, Voyage } from './voyage.ts';

const MOST_NEWS = 50;

/** The one ship that a server runs at a time. It outlives the call that starts it. */
export class Shipyard {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  readonly assignments = new Assignments(() => this.changes.emit('change'));
  private readonly visit: Visit;
  private voyage: Voyage | undefined;

  constructor(visit: Visit) {
    this.visit = visit;
  }

  get hasOutsideCrew(): boolean {
    return this.voyage?.crew === 'client' && !this.voyage.end;
  }

  /** Settles once the ship is under way, and rejects with whatever keeps it from starting. */
  async start(wish: ShipWish): Promise<void> {
    if (this.voyage && !this.voyage.end) {
      const hint = 'Follow it with ship_status, or end it with stop_ship.';
      throw new UsageError('A ship is already under way.', hint);
    }
    const stopper = new AbortController();
    const voyage: Voyage = { crew: wish.crew, board: EMPTY_BOARD, news: [], stopper };
    this.voyage = voyage;
    await new Promise<void>((onStart, onRefusal) => {
      const { visit, assignments } = this;
      // Loaded late: a client waits for the list of tools, and most sessions ship nothing.
      voyage.ended = import('./voyage.ts')
        .then(({ sail }) => sail(voyage, wish, { visit, assignments, onStart }))
        .catch((error) => {
          onRefusal(error);
          const state = stopper.signal.aborted ? 'interrupted' : 'error';
          voyage.end = { state, report: describeError(error) };
        })
        .then(() => void this.changes.emit('change'));
    });
  }

  /** As soon as there is work to hand out or the ship has ended, and else after `seconds`. */
  async status(seconds: number, signal: AbortSignal): Promise<object> {
    const { voyage } = this;
    if (!voyage) throw new UsageError('This server has started no ship.', 'start_ship starts one.');
    const hasOpenWork = this.assignments.list().some(({ state }) => state === 'open');
    if (!voyage.end && !hasOpenWork && seconds > 0) await this.nextChange(seconds, signal);

    const { crew, board, news, end } = voyage;
    const { branch, wave, step } = board;
    const tasks = board.rows.map(({ id, title, wave, state, step }) => {
      return { id, title, wave, state, step };
    });
    const work = { tasks, assignments: this.assignments.list() };
    const told = news.splice(0).slice(-MOST_NEWS);
    return { state: 'running', ...end, crew, branch, wave, step, ...work, news: told };
  }

  /** Like Ctrl-C: finished work is kept for a resume. */
  async stop(): Promise<void> {
    this.voyage?.stopper.abort();
    await this.voyage?.ended;
  }

  private async nextChange(seconds: number, signal: AbortSignal): Promise<void> {
    const timer = setTimeout(() => this.changes.emit('change'), seconds * 1000);
    await once(this.changes, 'change', { signal }).finally(() => clearTimeout(timer));
  }
}
