import * as z from 'zod';
import { type DeliveryEvent, isLive } from '../../environments/api.ts';
import { LIMITS } from '../../environments/inputs.ts';
import { pageOf, pageParameter } from '../../protocols/mcp/pages.ts';
import { type ServedTool, serveTool } from '../../protocols/mcp/served-tool.ts';
import { EMPTY_BOARD, nextBoard } from '../../workflows/ship/board.ts';
import type { MemberView } from '../access/acting-as.ts';

const id = z.string().describe("the delivery's id");
const environment = z.string().describe('its name');

export function deliveryTools(environments: MemberView): ServedTool[] {
  return [
    serveTool({
      name: 'list_environments',
      description: "The team's environments, with their status and repos.",
      reach: 'reads',
      parameters: {},
      run: async () => ({ data: { environments: await environments.listEnvironments() } }),
    }),
    serveTool({
      name: 'deliver_brief',
      description: 'Start to build a brief in a fresh sandbox. get_delivery follows it.',
      reach: 'drafts',
      parameters: {
        environment,
        brief: z.string().describe('its slug, title, UUID or URL'),
        repo: z.string().optional().describe('needed where two repos have such a brief'),
        max_cost: z.number().positive().optional().describe('in US dollars'),
      },
      run: async ({ max_cost: maxCost, ...input }) => ({
        data: await environments.deliver({ ...input, maxCost }),
      }),
    }),
    serveTool({
      name: 'list_deliveries',
      description: 'The twenty newest deliveries.',
      reach: 'reads',
      parameters: { environment: environment.optional() },
      async run(filter) {
        const deliveries = await environments.listDeliveries({ ...filter, limit: 20 });
        return { data: { deliveries: deliveries.map(({ report: _, ...brief }) => brief) } };
      },
    }),
    serveTool({
      name: 'get_delivery',
      description: "A delivery's status, its tasks, and once it has ended its report and branches.",
      reach: 'reads',
      parameters: { id, wait: z.boolean().optional().describe('up to 30 seconds for it to end') },
      async run({ id, wait }, { signal }) {
        const events = await eventsOf(environments, id, wait ? LIMITS.waitMs : 0, signal);
        const board = events
          .filter((event) => event.type !== 'status')
          .reduce(nextBoard, EMPTY_BOARD);
        const delivery = await environments.getDelivery(id);
        return { data: { ...delivery, isLive: isLive(delivery.status), tasks: board.rows } };
      },
    }),
    serveTool({
      name: 'diff_delivery',
      description: 'What a delivery changed.',
      reach: 'reads',
      parameters: { id, page: pageParameter },
      async run({ id, page }) {
        const diffs = await environments.diffDelivery(id);
        const text = diffs.map(({ repo, branch, patch }) => `# ${branch} in ${repo}\n${patch}`);
        return pageOf(text.join('\n') || 'It has changed nothing.', page);
      },
    }),
    serveTool({
      name: 'cancel_delivery',
      description:
        'End a delivery. What has landed keeps its branch, and other work is in `unlanded`.',
      reach: 'writes',
      parameters: { id },
      run: async ({ id }) => ({ data: await environments.cancelDelivery(id) }),
    }),
    serveTool({
      name: 'retry_delivery',
      description: 'Go on from where a delivery stopped, in a new one.',
      reach: 'drafts',
      parameters: { id },
      run: async ({ id }) => ({ data: await environments.retryDelivery(id) }),
    }),
    serveTool({
      name: 'push_delivery',
      description: "Push a delivery's branches to their repos. Only when the user asks for it.",
      reach: 'writes',
      isOpenWorld: true,
      parameters: { id, pull_request: z.boolean().optional().describe('open one too') },
      run: async ({ id, pull_request: pullRequest }) => ({
        data: await environments.pushDelivery(id, { pullRequest }),
      }),
    }),
  ];
}

/** All that there are by the end of the delivery or of the wait. */
async function eventsOf(
  environments: MemberView,
  id: string,
  patienceMs: number,
  signal: AbortSignal,
): Promise<DeliveryEvent[]> {
  const deadline = performance.now() + patienceMs;
  const events: DeliveryEvent[] = [];
  for (let after = 0; ; ) {
    const waitMs = Math.max(0, Math.floor(deadline - performance.now()));
    const page = await environments.readEvents(id, { after, waitMs }, signal);
    events.push(...page.items);
    if (page.isLast || page.items.length === 0) return events;
    after = page.cursor;
  }
}
