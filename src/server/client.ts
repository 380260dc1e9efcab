import type { AuthContext } from '../auth/auth-context.ts';
import type { Delivery, Environments } from '../environments/api.ts';
import { Refusal } from '../environments/refusal.ts';
import { Connection } from './connection.ts';

/** An older server does not say what is unlanded. */
type Sent = Omit<Delivery, 'unlanded'> & Partial<Delivery>;

const completed = (delivery: Sent): Delivery => ({ unlanded: [], ...delivery });

/**
 * The environments of a team server. Nothing is sent until the first call. A path in a repo's
 * `source` means one on the server, and `close` leaves its builds and deliveries running.
 */
export function connectToServer(address: string, context: AuthContext): Environments {
  const server = new Connection(address, context);
  const environment = (name: string): string => `/environments/${segment(name)}`;
  const delivery = (id: string): string => `/deliveries/${segment(id)}`;
  const post = (path: string, body?: object): Promise<Delivery> =>
    server.send<Sent>('POST', path, body).then(completed);

  return {
    listEnvironments: () => server.get('/environments'),
    getEnvironment: async (name) => server.get(environment(name)),
    createEnvironment: (input) => server.send('POST', '/environments', input),
    editEnvironment: async (name, edit) => server.send('PATCH', environment(name), edit),
    refreshEnvironment: async (name) => server.send('POST', `${environment(name)}/refresh`),
    resetEnvironment: async (name) => server.send('POST', `${environment(name)}/reset`),
    deleteEnvironment: async (name) => void (await server.send('DELETE', environment(name))),
    readLog: async (name, cursor, signal) => server.get(`${environment(name)}/log`, cursor, signal),
    listBriefs: async (name) => server.get(`${environment(name)}/briefs`),

    deliver: (input) => post('/deliveries', input),
    listDeliveries: async (filter) =>
      (await server.get<Sent[]>('/deliveries', filter)).map(completed),
    getDelivery: async (id) => completed(await server.get(delivery(id))),
    readEvents: async (id, cursor, signal) => server.get(`${delivery(id)}/events`, cursor, signal),
    cancelDelivery: async (id) => post(`${delivery(id)}/cancel`),
    retryDelivery: async (id) => post(`${delivery(id)}/retry`),
    diffDelivery: async (id) => server.get(`${delivery(id)}/diff`),
    pushDelivery: async (id, input = {}) => post(`${delivery(id)}/push`, input),

    readChanges: (cursor, signal) => server.get('/changes', cursor, signal),
    close: () => server.close(),
  };
}

/** A URL drops a segment of dots, however it is encoded, and would then name something else. */
function segment(name: string): string {
  if (/[^.]/.test(name)) return encodeURIComponent(name);
  throw new Refusal('not-found', `Nothing is named "${name}".`);
}
