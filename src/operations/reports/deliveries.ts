/* FORWARD */ export { describeDelivery } from './environments.ts';
/* FORWARD */ export { describePullRequests } from './environments.ts';
