/** In the bundle, Ink gets its layout engine from here. See `scripts/synchronous-ink.js`. */

import { loadYoga, type Yoga } from 'yoga-layout/load';

let yoga: Yoga;

export { yoga as default };

/** Ink can draw once this has settled. */
export async function loadLayoutEngine(): Promise<void> {
  yoga ??= await loadYoga();
}
