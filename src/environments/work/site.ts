import type { BackendName } from '../../config/sections/environments.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { Backend, Backends } from '../backend.ts';
import type { Store } from '../store/store.ts';
import { findKey, type KeyContext } from '../variables/key.ts';
import type { Variables } from '../variables/paste.ts';
import { type Holder, openVariables } from '../variables/sealed.ts';
import type { Jobs } from './jobs.ts';
import type { Slots } from './slots.ts';

/** What all work on one machine's environments is done with. */
export interface Site extends KeyContext {
  backends: Backends;
  store: Store;
  jobs: Jobs;
  slots: Slots;
}

export async function backendOf(site: Site, name: BackendName): Promise<Backend> {
  const open = await site.backends[name]?.();
  if (!open) throw new HamsterError(`This Hamster has no ${name} backend.`);
  return open({ settings: site.settings, folders: site.folders });
}

export async function variablesOf(site: Site, record: Holder): Promise<Variables> {
  return record.variables.length > 0 ? openVariables(await findKey(site), record) : {};
}
