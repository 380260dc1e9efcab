/* FORWARD */ export { waveReviewSchema as reviewSchema } from './finding.ts';
