/* FORWARD */ export { makeCommandFolder } from './command-folders.ts';
