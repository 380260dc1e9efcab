/* FORWARD */ export { parseAddress } from './engine.ts';
