/* FORWARD */ export { listFiles } from '../files/search.ts';
