/* FORWARD */ export { overlaysFor } from '../overlays.ts';
