/* FORWARD */ export { type CheckContext as Site } from './context.ts';
/* FORWARD */ export { inScratch } from './context.ts';
