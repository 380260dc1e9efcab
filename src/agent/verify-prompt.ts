/* FORWARD */ export { shortenOutput as shorten } from './checked-turn.ts';
/* FORWARD */ export { repairPrompt } from './checked-turn.ts';
