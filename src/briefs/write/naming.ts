/* FORWARD */ export { checkKey } from './render.ts';
