/* FORWARD */ export { allProblems } from './brief.ts';
/* FORWARD */ export { describeProblems } from './brief.ts';
/* FORWARD */ export { refuseProblems } from './brief.ts';
