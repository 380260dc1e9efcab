/* FORWARD */ export { findAnnouncement } from './plans.ts';
/* FORWARD */ export { saysFinished } from './plans.ts';
