/* FORWARD */ export { branchNameOf } from './branch.ts';
