import { randomUUID } from 'node:crypto';
import type { AuthContext } from '../auth/auth-context.ts';
import type { Environments } from '../environments/api.ts';
import { Refusal } from '../environments/refusal.ts';
import { Connection } from './connection.ts';

/**
 * The environments of a team server. Nothing is sent until the first call. A path in a repo's
 * `source` means one on the server, and `close` leaves its builds and deliveries running.
 */
export function connectToServer(address: string, context: AuthContext): Environments {
  const server = new Connection(address, context);
  const environment = (name: string): string => `/environments/${segment(name)}`;
  const delivery = (id: string): string => `/deliveries/${segment(id)}`;

  return {
    listEnvironments: () => server.get('/environments'),
    getEnvironment: async (name) => server.get(environment(name)),
    createEnvironment: (input) => server.send('POST', '/environments', input),
    suggestCommands: (repo) => server.send('POST', '/suggested-commands', repo),
    editEnvironment: async (name, edit) => server.send('PATCH', environment(name), edit),
    refreshEnvironment: async (name) => server.send('POST', `${environment(name)}/refresh`),
    resetEnvironment: async (name) => server.send('POST', `${environment(name)}/reset`),
    deleteEnvironment: async (name) => void (await server.send('DELETE', environment(name))),
    readLog: async (name, cursor, signal) => server.get(`${environment(name)}/log`, cursor, signal),
    listBriefs: async (name) => server.get(`${environment(name)}/briefs`),

    deliver: ({ requestId = randomUUID(), ...input }) =>
      server.sendOnce('/deliveries', input, requestId),
    withdrawDelivery: async ({ requestId }) =>
      server.send('DELETE', `/delivery-requests/${segment(requestId)}`),
    listDeliveries: (filter) => server.get('/deliveries', filter),
    getDelivery: async (id) => server.get(delivery(id)),
    readEvents: async (id, cursor, signal) => server.get(`${delivery(id)}/events`, cursor, signal),
    cancelDelivery: async (id) => server.send('POST', `${delivery(id)}/cancel`),
    retryDelivery: async (id, input) => server.send('POST', `${delivery(id)}/retry`, input),
    diffDelivery: async (id) => server.get(`${delivery(id)}/diff`),
    pushDelivery: async (id, input) => server.send('POST', `${delivery(id)}/push`, input),

    readChanges: (cursor, signal) => server.get('/changes', cursor, signal),
    close: () => server.close(),
  };
}

/** A URL drops a segment of dots, however it is encoded, and would then name something else. */
function segment(name: string): string {
  if (/[^.]/.test(name)) return encodeURIComponent(name);
  throw new Refusal('not-found', `Nothing is named "${name}".`);
}
