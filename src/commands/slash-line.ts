/* FORWARD */ export { slashNameOf } from './slash-command.ts';
