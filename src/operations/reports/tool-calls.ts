/* FORWARD */ export { verbOf } from './agent.ts';
/* FORWARD */ export { describeToolCall } from './agent.ts';
