/* FORWARD */ export { findTarget } from './plan.ts';
