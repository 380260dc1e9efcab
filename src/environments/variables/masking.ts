/** Keeps values out of what is stored, shown, or sent to a model. */

import { Mask } from '../../platform/secrets/mask.ts';
import type { VariableValues } from './paste.ts';

/** Hamster's own words and names. With `STATE=working` among the variables, they must still read. */
const STRUCTURE = new Set(
  'type state status outcome severity category id task tip branch brief slug'.split(' '),
);

export function maskOf(variables: VariableValues): Mask {
  return new Mask(Object.entries(variables));
}

export function maskData<Data extends object>(mask: Mask, data: Data): Data {
  const masked = (key: string, value: unknown): unknown =>
    typeof value === 'string' && !STRUCTURE.has(key) ? mask.apply(value) : value;
  return JSON.parse(JSON.stringify(data, masked));
}
