/* FORWARD */ export { type ClosedDoor } from '../closed-doors.ts';
/* FORWARD */ export { takeDoors } from '../closed-doors.ts';
