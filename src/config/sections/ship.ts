/* FORWARD */ export { MAX_JOBS } from './workflows.ts';
