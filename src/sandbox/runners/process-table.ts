/* FORWARD */ export { readProcFile } from './end-tree.ts';
