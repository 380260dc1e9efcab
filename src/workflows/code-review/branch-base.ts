/* FORWARD */ export { findBranchBase } from '../subject.ts';
