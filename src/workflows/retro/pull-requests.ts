/* FORWARD */ export { type PullRequestFigures as PullRequests } from './figures.ts';
/* FORWARD */ export { SIZE_LIMITS } from './figures.ts';
