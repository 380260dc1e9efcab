/* FORWARD */ export { ModelError } from './model.ts';
/* FORWARD */ export { isOverflow } from './model.ts';
