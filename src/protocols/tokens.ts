/* FORWARD */ export { bearerIn } from './http.ts';
/* FORWARD */ export { isSameSecret } from './http.ts';
