/* FORWARD */ export { openPullRequest } from '../pull-request.ts';
/* FORWARD */ export { type PullRequest } from '../../pull-request.ts';
