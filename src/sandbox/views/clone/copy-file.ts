/* FORWARD */ export { copyFile } from './refresh.ts';
