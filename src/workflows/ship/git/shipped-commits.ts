/* FORWARD */ export { readShippedCommits } from '../commit-messages.ts';
/* FORWARD */ export { landedTasks } from '../commit-messages.ts';
