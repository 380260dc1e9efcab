/* FORWARD */ export { ReplyProgress } from './wire-format.ts';
