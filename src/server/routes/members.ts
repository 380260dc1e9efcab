import * as z from 'zod';
import { readInput } from '../../environments/inputs.ts';
import { bodyOf, parameter, queryOf, type Route, route } from '../http/route.ts';
import type { Team } from '../team.ts';

const auditQuery = z.strictObject({ before: z.int().positive().optional() });

export function memberRoutes({ members, audit }: Team): Route[] {
  return [
    route('admin', 'GET /api/members', () => members.list()),
    route('admin', 'POST /api/members', async ({ context, actor }) =>
      members.invite(actor, await bodyOf(context)),
    ),
    route('admin', 'PATCH /api/members/:id', async ({ context, actor }) =>
      members.edit(actor, parameter(context, 'id'), await bodyOf(context)),
    ),
    route('admin', 'POST /api/members/:id/invite', ({ context, actor }) =>
      members.inviteAgain(actor, parameter(context, 'id')),
    ),
    route('admin', 'DELETE /api/members/:id', ({ context, actor }) => {
      members.remove(actor, parameter(context, 'id'));
      return {};
    }),
    route('admin', 'GET /api/audit', ({ context }) =>
      audit.read(readInput(auditQuery, queryOf(context, 'before')).before),
    ),
  ];
}
