/* FORWARD */ export { statusJson } from '../pending.ts';
