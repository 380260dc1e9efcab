/* FORWARD */ export { type QaTarget } from './plan.ts';
/* FORWARD */ export { findTarget } from './plan.ts';
