/* FORWARD */ export { parsePeriod as parseWindow } from './retro.ts';
