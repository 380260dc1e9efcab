/* FORWARD */ export { describeUsage } from './agent.ts';
