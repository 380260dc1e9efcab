/* FORWARD */ export { describeRetro } from '../retro.ts';
