/* FORWARD */ export { shipOrResume as shipCommand } from '../ship.ts';
