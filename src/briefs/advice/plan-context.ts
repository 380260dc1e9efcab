/* FORWARD */ export { listPlan } from './prompts.ts';
