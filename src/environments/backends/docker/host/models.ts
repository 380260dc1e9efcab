/**
 * The model's key never enters a container: Hamster makes each request for it. The limits are kept
 * here as well as in the guest, since the repo's code could change the guest.
 */

import { Allowance } from '../../../../agent/allowance.ts';
import { maskModel } from '../../../../agent/masked-model.ts';
import { findApiKey } from '../../../../auth/api-key.ts';
import { MAX_JOBS } from '../../../../config/sections/ship.ts';
import { createModel } from '../../../../model/create-model.ts';
import type { Model, ModelEvent } from '../../../../model/model.ts';
import { HamsterError } from '../../../../platform/errors.ts';
import type { BackendContext, DeliveryRequest } from '../../../backend.ts';
import { maskOf } from '../../../variables/masking.ts';
import type { Link } from '../link/link.ts';
import {
  COMPLETE,
  CONTEXT_SIZE,
  MODEL_EVENT,
  MODEL_ID,
  OUTPUT_LIMIT,
  PRICING,
} from '../link/methods.ts';

/** The cost limit stops new requests only, so it needs a bound on those under way. */
const MOST_AT_ONCE = 2 * MAX_JOBS;

export function lendModels(
  link: Link,
  { settings, folders }: BackendContext,
  { options, variables }: Pick<DeliveryRequest, 'options' | 'variables'>,
): void {
  const allowance = new Allowance({ maxCost: options.maxCost ?? settings.maxCost });
  const mask = maskOf(variables);
  const workerModel = options.model ?? settings.ship.workerModel;
  const allowed = [workerModel, settings.ship.reviewerModel ?? workerModel];
  const models = new Map<string | undefined, Promise<Model>>();

  async function connect(id: string | undefined): Promise<Model> {
    const found = await findApiKey({ settings, folders });
    const chosen = { ...settings, model: id ?? settings.model };
    const model = createModel({ settings: chosen, folders, apiKey: found?.key });
    return allowance.meter(maskModel(model, () => mask));
  }

  function modelOf(id: string | undefined): Promise<Model> {
    if (!allowed.includes(id)) throw new HamsterError('This delivery may not use that model.');
    const model = models.get(id) ?? connect(id);
    models.set(id, model);
    return model;
  }

  let underWay = 0;
  link.serve(MODEL_ID, async ({ model }) => (await modelOf(model)).id);
  link.serve(CONTEXT_SIZE, async ({ model }, signal) => (await modelOf(model)).contextSize(signal));
  link.serve(OUTPUT_LIMIT, async ({ model }, signal) => (await modelOf(model)).outputLimit(signal));
  link.serve(PRICING, async ({ model }, signal) => (await modelOf(model)).pricing(signal));
  link.serve(COMPLETE, async ({ model: id, serial, ...request }, signal) => {
    const model = await modelOf(id);
    if (underWay >= MOST_AT_ONCE) {
      throw new HamsterError(`A delivery may have ${MOST_AT_ONCE} model requests under way.`);
    }
    const onEvent = (event: ModelEvent): void => link.tell(MODEL_EVENT, { serial, event });
    underWay += 1;
    const reply = await model.complete({ ...request, signal, onEvent }).finally(() => underWay--);
    return { reply, id: model.id };
  });
}
