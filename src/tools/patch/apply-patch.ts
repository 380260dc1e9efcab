/* FORWARD */ export { applyPatch } from '../files/apply-patch.ts';
