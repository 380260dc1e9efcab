/* FORWARD */ export { measureState } from './leftovers.ts';
