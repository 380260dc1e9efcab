/* FORWARD */ export { GitIndex } from './git-repository.ts';
