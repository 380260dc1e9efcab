/* FORWARD */ export { envFileQuestion } from './before-commands.ts';
