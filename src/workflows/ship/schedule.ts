/* FORWARD */ export { withDone } from './prepare.ts';
