/* FORWARD */ export { renderDiff } from '../diff.ts';
