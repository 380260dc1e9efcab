/* FORWARD */ export { type ServePermissions as Leave } from './served-project.ts';
