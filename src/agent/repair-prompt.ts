/* FORWARD */ export { repairPrompt } from './checked-turn.ts';
/* FORWARD */ export { shortenOutput } from './checked-turn.ts';
