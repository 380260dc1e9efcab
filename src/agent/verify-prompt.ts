/* FORWARD */ export { shortenOutput as shorten } from './repair-prompt.ts';
/* FORWARD */ export { repairPrompt } from './repair-prompt.ts';
