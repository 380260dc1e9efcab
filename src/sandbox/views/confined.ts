/* FORWARD */ export { reach } from '../../draft/files/confined.ts';
/* FORWARD */ export { makeWay } from '../../draft/files/confined.ts';
/* FORWARD */ export { statIn } from '../../draft/files/confined.ts';
/* FORWARD */ export { readIn } from '../../draft/files/confined.ts';
/* FORWARD */ export { makeFolderIn } from '../../draft/files/confined.ts';
/* FORWARD */ export { removeIn } from '../../draft/files/confined.ts';
