/* FORWARD */ export { probeRunner } from './isolation.ts';
