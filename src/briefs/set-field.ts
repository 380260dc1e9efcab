/* FORWARD */ export { withField } from './write/set-field.ts';
