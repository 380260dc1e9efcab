/* FORWARD */ export { LoginNeededError } from './server-entry.ts';
