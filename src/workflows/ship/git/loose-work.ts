/* FORWARD */ export { type UncommittedFiles as LooseWork } from '../frozen-copy.ts';
/* FORWARD */ export { findUncommittedFiles as findLooseWork } from '../frozen-copy.ts';
/* FORWARD */ export { type UncommittedChoice as Uncommitted } from '../frozen-copy.ts';
