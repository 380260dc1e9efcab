/* FORWARD */ export { refuseProblems } from './brief.ts';
