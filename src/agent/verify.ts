/* FORWARD */ export { type CheckedTurn as Verified } from './checked-turn.ts';
/* FORWARD */ export { type Agent } from './checked-turn.ts';
/* FORWARD */ export { areChecksDue } from './checked-turn.ts';
/* FORWARD */ export { runChecks } from './checked-turn.ts';
/* FORWARD */ export { Repairs } from './checked-turn.ts';
/* FORWARD */ export { type RunChecks } from './checked-turn.ts';
/* FORWARD */ export { verifyTurn } from './checked-turn.ts';
/* FORWARD */ export { checkPatiently } from './checked-turn.ts';
