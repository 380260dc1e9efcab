/* FORWARD */ export { secretsAmong } from './leaks.ts';
