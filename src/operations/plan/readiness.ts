/* FORWARD */ export { checkReadiness } from '../setup.ts';
