/* FORWARD */ export { resolveSettingPath as locate } from '../doors.ts';
/* FORWARD */ export { describeDoors } from '../doors.ts';
/* FORWARD */ export { withVariables } from '../doors.ts';
/* FORWARD */ export { passedVariables } from '../doors.ts';
