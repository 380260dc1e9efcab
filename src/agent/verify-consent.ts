/* FORWARD */ export { refuseCheck } from './check-permission.ts';
/* FORWARD */ export { withSharedApproval } from './check-permission.ts';
