/* FORWARD */ export { listen } from './http.ts';
