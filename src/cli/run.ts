/* FORWARD */ export { run } from './subcommands/run.ts';
/* FORWARD */ export { runTask } from './subcommands/run.ts';
