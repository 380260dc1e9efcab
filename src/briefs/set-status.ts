/* FORWARD */ export { setTaskStatus } from './write/save.ts';
