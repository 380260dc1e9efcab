/* FORWARD */ export { type RetroPeriod as Window } from './retro.ts';
/* FORWARD */ export { parsePeriod as parseWindow } from './retro.ts';
