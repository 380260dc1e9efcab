import type { NewDelivery } from '../../environments/inputs.ts';
import { bodyOf, type MemberCall, parameter, queryOf, type Route, route } from '../http/route.ts';

const name = ({ context }: MemberCall): string => parameter(context, 'name');
const id = ({ context }: MemberCall): string => parameter(context, 'id');

/** A read that waits ends when its caller hangs up. */
const waiting = ({ context }: MemberCall): [object, AbortSignal] => [
  queryOf(context, 'after', 'waitMs', 'build'),
  context.req.raw.signal,
];

/** One route for each method of `Environments`. */
export const environmentRoutes: Route[] = [
  route('member', 'GET /api/environments', (call) => call.environments.listEnvironments()),
  route('creator', 'POST /api/environments', async (call) =>
    call.environments.createEnvironment(await bodyOf(call.context)),
  ),
  route('creator', 'POST /api/suggested-commands', async ({ context, environments }) =>
    environments.suggestCommands(await bodyOf(context), context.req.raw.signal),
  ),
  route('member', 'GET /api/environments/:name', (call) =>
    call.environments.getEnvironment(name(call)),
  ),
  route('creator', 'PATCH /api/environments/:name', async (call) =>
    call.environments.editEnvironment(name(call), await bodyOf(call.context)),
  ),
  route('creator', 'DELETE /api/environments/:name', (call) =>
    call.environments.deleteEnvironment(name(call)).then(() => ({})),
  ),
  route('member', 'POST /api/environments/:name/refresh', (call) =>
    call.environments.refreshEnvironment(name(call)),
  ),
  route('creator', 'POST /api/environments/:name/reset', (call) =>
    call.environments.resetEnvironment(name(call)),
  ),
  route('member', 'GET /api/environments/:name/log', (call) =>
    call.environments.readLog(name(call), ...waiting(call)),
  ),
  route('member', 'GET /api/environments/:name/briefs', (call) =>
    call.environments.listBriefs(name(call)),
  ),

  route('member', 'GET /api/deliveries', (call) =>
    call.environments.listDeliveries(queryOf(call.context, 'limit')),
  ),
  route('member', 'POST /api/deliveries', async ({ context, environments }) => {
    const requestId = context.req.header('idempotency-key');
    return environments.deliver({ requestId, ...(await bodyOf<NewDelivery>(context)) });
  }),
  route('member', 'DELETE /api/delivery-requests/:id', (call) =>
    call.environments.withdrawDelivery({ requestId: id(call) }),
  ),
  route('member', 'GET /api/deliveries/:id', (call) => call.environments.getDelivery(id(call))),
  route('member', 'GET /api/deliveries/:id/events', (call) =>
    call.environments.readEvents(id(call), ...waiting(call)),
  ),
  route('member', 'GET /api/deliveries/:id/diff', (call) =>
    call.environments.diffDelivery(id(call)),
  ),
  route('member', 'POST /api/deliveries/:id/cancel', (call) =>
    call.environments.cancelDelivery(id(call)),
  ),
  route('member', 'POST /api/deliveries/:id/retry', async (call) =>
    call.environments.retryDelivery(id(call), await bodyOf(call.context)),
  ),
  route('member', 'POST /api/deliveries/:id/push', async (call) =>
    call.environments.pushDelivery(id(call), await bodyOf(call.context)),
  ),

  route('member', 'GET /api/changes', (call) => call.environments.readChanges(...waiting(call))),
];
