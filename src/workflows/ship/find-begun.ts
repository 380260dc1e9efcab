/* FORWARD */ export { findBegun } from './prepare.ts';
