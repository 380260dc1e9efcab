/* FORWARD */ export { listFolder } from '../../draft/files/walk.ts';
/* FORWARD */ export { walk } from '../../draft/files/walk.ts';
