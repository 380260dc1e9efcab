/* FORWARD */ export { planCommit } from './commit.ts';
