/* FORWARD */ export { encodeOptions } from './bubblewrap.ts';
