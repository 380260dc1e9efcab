/* FORWARD */ export { describeQa } from '../qa.ts';
