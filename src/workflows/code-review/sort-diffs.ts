/* FORWARD */ export { sortDiffs } from './diff-text.ts';
