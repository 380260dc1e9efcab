import * as z from 'zod';
import { MAX_JOBS } from '../../../config/sections/ship.ts';
import { UNCOMMITTED } from '../../../operations/ship/request.ts';
import { briefParameter } from '../find-brief.ts';
import { pageOf, pageParameter } from '../pages.ts';
import { type ServedTool, serveTool } from '../served-tool.ts';
import type { Shipyard } from '../ship/shipyard.ts';

/** Clients commonly give up on a call after 60. */
const LONGEST_WAIT_SECONDS = 50;

const assignment = z.string().describe('its id, from ship_status');

export function shipTools(shipyard: Shipyard): ServedTool[] {
  const { assignments } = shipyard;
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
      async run(wish, { signal }) {
        await shipyard.start(wish);
        return { data: await shipyard.status(0, signal) };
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
        data: await shipyard.status(Math.min(wait, LONGEST_WAIT_SECONDS), signal),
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
        await shipyard.stop();
        return { data: await shipyard.status(0, signal) };
      },
    }),
  ];
}
