/* FORWARD */ export { findTimes } from './gnu-find.ts';
