/* FORWARD */ export { pendingPatches } from './git-patch.ts';
