/* FORWARD */ export { type JailPaths } from '../jail/paths.ts';
