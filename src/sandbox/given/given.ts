/* FORWARD */ export { findJailContents as findGiven } from '../jail/contents.ts';
