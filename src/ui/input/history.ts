/* FORWARD */ export { InputHistory } from './composer.ts';
