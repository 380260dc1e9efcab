/* FORWARD */ export { pageParameter } from './served-tool.ts';
/* FORWARD */ export { pageOf } from './served-tool.ts';
