/** The tools that start, follow and stop a ship. */

import { EventEmitter, once } from 'node:events';
import * as z from 'zod';
import { MAX_JOBS } from '../../../config/sections/workflows.ts';
import { UNCOMMITTED } from '../../../operations/ship-request.ts';
import { describeError, UsageError } from '../../../platform/errors.ts';
import { EMPTY_BOARD } from '../../../workflows/ship/board.ts';
import { Assignments } from '../assignments.ts';
import type { ServedProject } from '../served-project.ts';
import type { ServedShip, StartShipArguments } from '../served-ship.ts';
import { pageOf, pageParameter, type ServedTool, serveTool } from '../served-tool.ts';
import { briefParameter } from './brief-tools.ts';

/** Clients commonly give up on a call after 60 seconds. */
const LONGEST_WAIT_SECONDS = 50;

const assignment = z.string().describe('its id, from ship_status');

export function shipTools(ships: ShipRunner): ServedTool[] {
  const { assignments } = ships;
  return [
    serveTool({
      name: 'start_ship',
      description:
        "Build a brief's tasks onto a new git branch, in waves, each commit passing the checks. " +
        'It writes that branch and task statuses, and never pushes. Ask the user first, then ' +
        'follow it with ship_status.',
      reach: 'writes',
      parameters: {
        brief: briefParameter.optional(),
        resume: z.boolean().optional().describe('go on with a ship that was begun'),
        crew: z
          .enum(['client', 'hamster'])
          .optional()
          .describe(
            "whose model works: hamster's if it has a key, else the client's, which is you",
          ),
        jobs: z.int().min(1).max(MAX_JOBS).optional().describe('tasks at once'),
        uncommitted: z
          .enum(UNCOMMITTED)
          .optional()
          .describe("what of the user's uncommitted work is the first commit; by default, tracked"),
      },
      async run(args, { signal }) {
        await ships.start(args);
        return { data: await ships.status(0, signal) };
      },
    }),
    serveTool({
      name: 'ship_status',
      description:
        "The ship's tasks, news and assignments, and its report once `state` is not running. " +
        'It waits until an assignment is open or the ship ends. Give each open one to a worker.',
      reach: 'reads',
      parameters: {
        wait: z.coerce
          .number()
          .min(0)
          .optional()
          .describe(`seconds; ${LONGEST_WAIT_SECONDS} at most`),
      },
      run: async ({ wait = LONGEST_WAIT_SECONDS }, { signal }) => ({
        data: await ships.status(Math.min(wait, LONGEST_WAIT_SECONDS), signal),
      }),
    }),
    serveTool({
      name: 'take_assignment',
      description: "Take one of a ship's assignments, and get all of its instructions.",
      reach: 'drafts',
      parameters: { assignment, page: pageParameter },
      run: async ({ assignment, page }) => pageOf(assignments.take(assignment), page),
    }),
    serveTool({
      name: 'finish_assignment',
      description: 'Hand an assignment back. Hamster then merges, checks and commits the work.',
      reach: 'drafts',
      parameters: {
        assignment,
        answer: z.string().describe('your last message, in the form that the assignment asks for'),
        gave_up: z.boolean().optional().describe('it cannot be done; the answer says why'),
      },
      async run({ assignment, answer, gave_up: gaveUp = false }, { signal }) {
        await assignments.finish(assignment, { answer, gaveUp }, signal);
        return 'Handed back. If it needs more work, that will be a new assignment in ship_status.';
      },
    }),
    serveTool({
      name: 'stop_ship',
      description: 'Interrupt the ship. Finished work is kept, and start_ship can resume it.',
      reach: 'drafts',
      parameters: {},
      async run(_, { signal }) {
        await ships.stop();
        return { data: await ships.status(0, signal) };
      },
    }),
  ];
}

const MOST_NEWS = 50;

/** The one ship that a server runs at a time. It outlives the call that starts it. */
export class ShipRunner {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  readonly assignments = new Assignments(() => this.changes.emit('change'));
  private readonly served: ServedProject;
  private ship: ServedShip | undefined;

  constructor(served: ServedProject) {
    this.served = served;
  }

  get hasOutsideCrew(): boolean {
    return this.ship?.crew === 'client' && !this.ship.end;
  }

  /** Settles once the ship is under way, and rejects with whatever keeps it from starting. */
  async start(args: StartShipArguments): Promise<void> {
    if (this.ship && !this.ship.end) {
      const hint = 'Follow it with ship_status, or end it with stop_ship.';
      throw new UsageError('A ship is already under way.', hint);
    }
    const stopper = new AbortController();
    const ship: ServedShip = { crew: args.crew, board: EMPTY_BOARD, news: [], stopper };
    this.ship = ship;
    await new Promise<void>((onStart, onRefusal) => {
      const { served, assignments } = this;
      // Loaded late: a client waits for the list of tools, and most sessions ship nothing.
      ship.ended = import('../served-ship.ts')
        .then(({ runServedShip }) => runServedShip(ship, args, { served, assignments, onStart }))
        .catch((error) => {
          onRefusal(error);
          const state = stopper.signal.aborted ? 'interrupted' : 'error';
          ship.end = { state, report: describeError(error) };
        })
        .then(() => void this.changes.emit('change'));
    });
  }

  /**
   * Answers as soon as there is work to hand out or the ship has ended, and else after `seconds`.
   */
  async status(seconds: number, signal: AbortSignal): Promise<object> {
    const { ship } = this;
    if (!ship) throw new UsageError('This server has started no ship.', 'start_ship starts one.');
    const hasOpenWork = this.assignments.list().some(({ state }) => state === 'open');
    if (!ship.end && !hasOpenWork && seconds > 0) await this.nextChange(seconds, signal);

    const { crew, board, news, end } = ship;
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
    this.ship?.stopper.abort();
    await this.ship?.ended;
  }

  private async nextChange(seconds: number, signal: AbortSignal): Promise<void> {
    const timer = setTimeout(() => this.changes.emit('change'), seconds * 1000);
    await once(this.changes, 'change', { signal }).finally(() => clearTimeout(timer));
  }
}
