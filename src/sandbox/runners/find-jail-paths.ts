/* FORWARD */ export { findJailPaths } from '../jail/paths.ts';
