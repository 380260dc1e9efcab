/* FORWARD */ export { type Repository } from './git-repository.ts';
/* FORWARD */ export { openRepository } from './git-repository.ts';
/* FORWARD */ export { headOf } from './git-repository.ts';
