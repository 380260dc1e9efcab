/* FORWARD */ export { withVariables } from '../doors.ts';
/* FORWARD */ export { passedVariables } from '../doors.ts';
