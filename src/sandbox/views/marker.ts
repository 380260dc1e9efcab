/* FORWARD */ export { markerFile } from './view-lock.ts';
