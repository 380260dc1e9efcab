/* FORWARD */ export { VARIABLE_NAME as VARIABLE } from '../closed-doors.ts';
/* FORWARD */ export { type ClosedDoor } from '../closed-doors.ts';
/* FORWARD */ export { findClosedDoors } from '../closed-doors.ts';
/* FORWARD */ export { describeDoor } from '../closed-doors.ts';
/* FORWARD */ export { needsNetwork } from '../closed-doors.ts';
/* FORWARD */ export { takeDoors } from '../closed-doors.ts';
