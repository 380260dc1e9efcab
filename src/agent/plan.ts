/* FORWARD */ export { findPlan } from './plans.ts';
