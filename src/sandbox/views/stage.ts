/* FORWARD */ export { ViewKeeper as Stage } from './view-keeper.ts';
/* FORWARD */ export { type RunningCommand as Visit } from './view-keeper.ts';
