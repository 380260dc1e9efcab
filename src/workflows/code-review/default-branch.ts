/* FORWARD */ export { findDefaultBranch } from '../repository.ts';
