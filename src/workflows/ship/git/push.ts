/* FORWARD */ export { pushBranch } from '../../pull-request.ts';
