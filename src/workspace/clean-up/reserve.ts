/* FORWARD */ export { keepReserve } from './schedule.ts';
