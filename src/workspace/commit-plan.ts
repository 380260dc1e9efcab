/* FORWARD */ export { type CommitPlan } from './commit.ts';
/* FORWARD */ export { planCommit } from './commit.ts';
