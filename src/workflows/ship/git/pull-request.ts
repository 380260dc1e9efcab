/* FORWARD */ export { publish } from '../pull-request.ts';
/* FORWARD */ export { openPullRequest } from '../pull-request.ts';
/* FORWARD */ export { type PullRequest } from '../../pull-request.ts';
/* FORWARD */ export { findDestination } from '../../pull-request.ts';
