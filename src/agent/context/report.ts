/* FORWARD */ export { type ContextUse } from './window.ts';
