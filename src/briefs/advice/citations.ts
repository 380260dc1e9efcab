/* FORWARD */ export { type Citations } from './consult.ts';
