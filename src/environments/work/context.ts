import type { BackendName } from '../../config/sections/environments.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { Backend, Backends } from '../backend.ts';
import type { Store } from '../store/store.ts';
import {
  findKey,
  type KeyContext,
  openVariables,
  type VariableOwner,
} from '../variables/encryption.ts';
import type { VariableValues } from '../variables/paste.ts';
import type { ConcurrencyLimit, Jobs } from './jobs.ts';

/** What every build and delivery of this process needs. */
export interface WorkContext extends KeyContext {
  backends: Backends;
  store: Store;
  jobs: Jobs;
  deliveryLimit: ConcurrencyLimit;
}

export async function backendOf(context: WorkContext, name: BackendName): Promise<Backend> {
  const open = await context.backends[name]?.();
  if (!open) throw new HamsterError(`This Hamster has no ${name} backend.`);
  return open({ settings: context.settings, folders: context.folders });
}

export async function variablesOf(
  context: WorkContext,
  record: VariableOwner,
): Promise<VariableValues> {
  return record.variables.length > 0 ? openVariables(await findKey(context), record) : {};
}
