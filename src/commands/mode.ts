/* FORWARD */ export { MODE_MEANING } from './settings.ts';
