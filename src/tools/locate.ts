/* FORWARD */ export { isHidden } from './files/locate.ts';
