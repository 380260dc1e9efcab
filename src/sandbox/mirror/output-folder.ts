/* FORWARD */ export { outputFolderOf } from '../views/held-back.ts';
