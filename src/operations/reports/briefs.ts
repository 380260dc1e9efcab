/* FORWARD */ export { describePlan } from '../briefs.ts';
/* FORWARD */ export { describeDoubts } from '../briefs.ts';
