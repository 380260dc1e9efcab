/* FORWARD */ export { saveServer } from './server-files.ts';
/* FORWARD */ export { hasServer } from './server-files.ts';
/* FORWARD */ export { removeServer } from './server-files.ts';
