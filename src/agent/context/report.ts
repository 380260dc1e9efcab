/* FORWARD */ export { describeCompaction } from './compact.ts';
/* FORWARD */ export { type ContextUse } from './window.ts';
/* FORWARD */ export { type ContextReport } from './window.ts';
