/* FORWARD */ export { SharedLimits as Allowance } from './limits.ts';
