/* FORWARD */ export { inSlashWords } from './wording.ts';
