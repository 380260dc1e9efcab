/** A delivery as the guest runs it. Its model is Hamster's, and its commits go there at once. */

import type { Model, ModelEvent } from '../../../../model/model.ts';
import type { Report, ShipEvent } from '../../../../workflows/ship/events.ts';
import type { SnapshotSite } from '../../../snapshot/build.ts';
import type { Arrival } from '../../../snapshot/hand-back.ts';
import { shipFromSnapshot } from '../../../snapshot/ship.ts';
import type { Link } from '../link/link.ts';
import {
  ADVANCE,
  COMPLETE,
  CONTEXT_SIZE,
  type DeliveryOrder,
  EMIT,
  MODEL_EVENT,
  MODEL_ID,
  OUTPUT_LIMIT,
  PRICING,
} from '../link/methods.ts';
import { sendPack } from '../link/packs.ts';

export function deliver(
  link: Link,
  site: SnapshotSite,
  order: DeliveryOrder,
  signal: AbortSignal,
): Promise<Report> {
  const emit = (event: ShipEvent): void => link.tell(EMIT, event);
  const request = { ...order, signal, emit, forward: commitSender(link) };
  const connect = modelsOver(link);
  return shipFromSnapshot(site, request, (_, id) => connect(id));
}

function commitSender(link: Link): (arrival: Arrival) => Promise<void> {
  const landed = new Map<string, string>();
  return async ({ repo, commit, task }) => {
    await sendPack(link, repo, [commit, `^${landed.get(repo.name) ?? repo.commit}`]);
    await link.call(ADVANCE, { repo: repo.name, tip: commit, task });
    if (!task) landed.set(repo.name, commit);
  };
}

function modelsOver(link: Link): (model: string | undefined) => Promise<Model> {
  const listeners = new Map<number, (event: ModelEvent) => void>();
  let requests = 0;
  link.serve(MODEL_EVENT, ({ serial, event }) => listeners.get(serial)?.(event));

  return async (model) => {
    let id = await link.call(MODEL_ID, { model });
    return {
      get id() {
        return id;
      },
      contextSize: (signal) => link.call(CONTEXT_SIZE, { model }, signal),
      outputLimit: (signal) => link.call(OUTPUT_LIMIT, { model }, signal),
      pricing: (signal) => link.call(PRICING, { model }, signal),
      async complete({ signal, onEvent, messages, tools, ...request }) {
        const serial = ++requests;
        listeners.set(serial, onEvent);
        const params = { ...request, messages: [...messages], tools: [...tools], model, serial };
        const answer = await link
          .call(COMPLETE, params, signal)
          .finally(() => listeners.delete(serial));
        id = answer.id;
        return answer.reply;
      },
    };
  };
}
