/* FORWARD */ export { describeWaves } from './waves.ts';
/* FORWARD */ export { wavesJson } from './waves.ts';
