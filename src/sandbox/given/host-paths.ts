/* FORWARD */ export { statIfAllowed } from '../jail/host-paths.ts';
