/* FORWARD */ export { type WorkSessions as Sessions } from './figures.ts';
